"""The seam between a selection and the cores or machines that it runs on."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, TypeVar

from foldwise.data.sample import Observations
from foldwise.parallel import expecting, parallel_map

Result = TypeVar("Result")
Result_co = TypeVar("Result_co", covariant=True)


class Unit(Protocol[Result_co]):
    """Independent work that pickles without the data, and gives the same result anywhere."""

    @property
    def seconds(self) -> float:
        """Roughly how long one core needs."""

    def __call__(self, observations: Observations) -> Result_co: ...


class Runner(Protocol):
    """Both methods may be called from several threads at once."""

    def run(self, observations: Observations, units: Sequence[Unit[Result]]) -> list[Result]:
        """Each unit's result, in order. One selection always passes the same `observations`."""

    def together(self, steps: Sequence[Callable[[], Result]]) -> list[Result]:
        """Each step's result, in order. Steps run in this process, and mostly wait on `run`."""


class LocalRunner:
    """Runs units on this process's cores."""

    def run(self, observations: Observations, units: Sequence[Unit[Result]]) -> list[Result]:
        def run_one(unit: Unit[Result]) -> Result:
            with expecting(unit.seconds):
                return unit(observations)

        return parallel_map(run_one, units)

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
