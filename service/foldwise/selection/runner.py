"""The seam between a selection and the cores or machines that it runs on."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, Protocol, TypeVar

import numpy as np

from foldwise.data.sample import Observations
from foldwise.parallel import expecting, parallel_map

Result = TypeVar("Result")


@dataclass(frozen=True)
class Unit(Generic[Result]):
    """Independent work that pickles, and gives the same result anywhere."""

    work: Callable[[], Result]
    seconds: float  # Roughly, on one core.

    def __call__(self) -> Result:
        with expecting(self.seconds), np.errstate(all="ignore"):  # What is not finite never wins.
            return self.work()


class Runner(Protocol):
    """Both methods may be called from several threads at once."""

    def run(self, observations: Observations, units: Sequence[Unit[Result]]) -> list[Result]:
        """Each unit's result, in order. All of a selection's units share `observations`."""

    def together(self, steps: Sequence[Callable[[], Result]]) -> list[Result]:
        """Each step's result, in order. Steps run in this process, and mostly wait on `run`."""


class LocalRunner:
    """Runs units on this process's cores."""

    def run(self, observations: Observations, units: Sequence[Unit[Result]]) -> list[Result]:
        return self.together(units)

    def together(self, steps: Sequence[Callable[[], Result]]) -> list[Result]:
        return parallel_map(lambda step: step(), steps)


class ProgressRunner:
    """Reports the share of the expected work that another runner has finished."""

    def __init__(self, runner: Runner, expected: float, report: Callable[[float], None]) -> None:
        self._runner, self._expected, self._report = runner, expected, report
        self._done, self._lock = 0.0, threading.Lock()

    def run(self, observations: Observations, units: Sequence[Unit[Result]]) -> list[Result]:
        def finish(unit: Unit[Result]) -> Result:
            [result] = self._runner.run(observations, [unit])
            with self._lock:
                self._done += unit.seconds
                self._report(min(self._done / self._expected, 0.99))  # Grids may yet extend.
            return result

        return self.together([partial(finish, unit) for unit in units])

    def together(self, steps: Sequence[Callable[[], Result]]) -> list[Result]:
        return self._runner.together(steps)
