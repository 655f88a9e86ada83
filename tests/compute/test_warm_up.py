"""A worker is born with every compiled loop loaded, so no request waits for the compiler."""

import json
import subprocess
import sys
from pathlib import Path

PROGRAM = """
import json, sys
import foldwise.server.tasks.preload
from foldwise.solvers.registry import FAMILIES
from numba.core.dispatcher import Dispatcher
from tests.released.make import HERE, MODELS, SELECTIONS

def loaded():
    modules = [module for name, module in sys.modules.items() if name.startswith("foldwise")]
    loops = [loop for m in modules for loop in vars(m).values() if isinstance(loop, Dispatcher)]
    return {f"{loop.__name__}{signature}" for loop in loops for signature in loop.signatures}

warm = loaded()
defaults = [{"target": target} for target in ("amount", "bought", "grade")]
families = [{"target": "amount", "models": [{"family": name}]} for name in FAMILIES]
for spec in [*SELECTIONS.values(), *MODELS.values(), *defaults, *families]:
    found = foldwise.select(HERE / "train.parquet", **spec)
    found.predict(HERE / "new.parquet"), found.report()
print(json.dumps([len(warm), sorted(loaded() - warm)]))
"""


def test_varied_requests_load_no_further_compiled_loop():
    said = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=Path(__file__).parents[2])
    warm, cold = json.loads(said)
    assert warm > 10
    assert cold == []
