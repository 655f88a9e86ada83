"""The server names its workers' functions in strings, which no type checker follows."""

import ast
import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

import pytest

from foldwise import server

NAME = re.compile(r"foldwise\.[\w.]+:(?!migrations)\w+")  # That one is a folder, for Alembic.


def named_calls():
    """Each name, and how many arguments follow the link."""
    for path in sorted(Path(server.__file__).parent.rglob("*.py")):
        module = ".".join(path.relative_to(Path(server.__file__).parents[2]).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text())):
            for place, argument in enumerate(node.args if isinstance(node, ast.Call) else ()):
                text = ast.unparse(argument).lstrip("f").strip("'").replace("{__name__}", module)
                if NAME.fullmatch(text):
                    rest = node.args[place + 1 :]
                    if ast.unparse(node.func) == "Call":
                        yield text, len(rest[0].elts) if rest else 0
                    else:  # A route's, which is also given the upload.
                        yield text, 1 + len(rest)


CALLS = list(named_calls())


@pytest.mark.parametrize(("name", "count"), CALLS)
def test_a_name_leads_to_a_function_that_takes_those_arguments(name, count):
    parameters = list(inspect.signature(resolve_name(name)).parameters)
    assert (parameters[0], len(parameters)) == ("link", 1 + count)


def test_every_name_is_checked():
    source = "".join(path.read_text() for path in Path(server.__file__).parent.rglob("*.py"))
    assert set(NAME.findall(source)) < {name for name, _ in CALLS}
