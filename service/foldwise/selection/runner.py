"""The seam between a selection and the cores or machines that it runs on."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from foldwise.data.sample import Observations
from foldwise.parallel import parallel_map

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
        return parallel_map(lambda unit: unit(observations), units)

    def together(self, steps: Sequence[Callable[[], Result]]) -> list[Result]:
        return parallel_map(lambda step: step(), steps)
