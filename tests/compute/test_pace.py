import numpy as np
import pytest

from foldwise.server.compute.messages import Costly, Progress, Spent
from foldwise.server.compute.pace import Pace


@pytest.mark.parametrize("units", [1, 3, 40])
@pytest.mark.parametrize(("expected", "furthest_off"), [(100, 0.03), (50, 0.45), (200, 0.51)])
def test_progress_moves_at_every_step_and_keeps_near_the_truth(units, expected, furthest_off):
    pace, shares, steps = Pace(), [0.0], 120
    pace.hear(Costly(expected))
    for step in range(1, steps + 1):
        pace.hear(Spent(100 * step / steps))
        if step % (steps // units) == 0:
            pace.hear(Progress(step / steps))
        shares.append(pace.share)

    assert 0 < np.diff(shares).min() <= np.diff(shares).max() < 0.04
    errors = np.abs(shares - np.linspace(0, 1, steps + 1))
    assert errors[: 5 * steps // 6].max() < furthest_off
    assert 0.49 < shares[-1] < 1
