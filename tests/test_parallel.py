"""Sharing work among cores."""

import threading
import time

import pytest

from foldwise import parallel
from foldwise.parallel import expecting, parallel_map


@pytest.fixture(autouse=True)
def three_cores():
    parallel.use_cores(3)
    yield
    parallel.use_cores(1)


def test_nested_maps_keep_their_order_and_use_exactly_the_cores():
    busy, most, lock = set(), [0], threading.Lock()

    def leaf(item):
        with lock:
            busy.add(item)
            most[0] = max(most[0], len(busy))
        time.sleep(0.005)
        busy.remove(item)
        return item

    found = parallel_map(lambda i: parallel_map(leaf, range(10 * i, 10 * i + 10)), range(5))
    assert [item for part in found for item in part] == list(range(50))
    assert most == [3]


def test_the_earliest_failure_is_raised_and_no_core_is_lost():
    def fail(item):
        raise ValueError(item)

    for _ in range(20):
        with pytest.raises(ValueError, match=r"^0$"):
            parallel_map(fail, range(9))
    meeting = threading.Barrier(3, timeout=10)
    assert sorted(parallel_map(lambda _: meeting.wait(), range(3))) == [0, 1, 2]


def test_brief_work_stays_on_its_thread():
    with expecting(1e-4):
        assert set(parallel_map(lambda _: threading.get_ident(), range(9))) == {
            threading.get_ident()
        }
