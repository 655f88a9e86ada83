"""Foldwise: choose a model for a table, with an honest estimate of its error.

found = foldwise.select("churn.csv", target="churned")
found.predict("new_customers.csv").labels
"""

from importlib import import_module
from typing import TYPE_CHECKING

from foldwise.errors import FoldwiseError

__all__ = [
    "Client",
    "Evaluation",
    "FoldwiseError",
    "Model",
    "Predictions",
    "Result",
    "load",
    "select",
]
__version__: str

if TYPE_CHECKING:
    from foldwise.client import Client
    from foldwise.library import Evaluation, Model, Predictions, Result, load, select
else:

    def __getattr__(name):
        """The engine takes most of a second to import, so it waits until it is wanted."""
        if name == "__version__":
            return import_module("importlib.metadata").version("foldwise")
        if name not in __all__:
            raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
        return getattr(import_module(".client" if name == "Client" else ".library", __name__), name)

    def __dir__():
        return sorted({*globals(), *__all__})
