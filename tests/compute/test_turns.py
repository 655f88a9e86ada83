"""Who gets a place, room for a body, or memory, when there is not enough for all."""

import asyncio
from contextlib import suppress

import pytest

from foldwise.errors import UnavailableError
from foldwise.server.compute.lanes import ByteBudget, Lane
from foldwise.server.compute.memory_budget import Claim, MemoryBudget

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def test_owners_take_turns_and_the_busiest_loses_its_newest():
    lane, served = Lane("long", 1, width=1, most_waiting=6), []

    async def visit(name):
        await lane.queue(name[0])
        served.append(name)
        lane.leave()

    assert lane.try_enter("a")
    names = ["a1", "a2", "a3", "a4", "a5", "a6", "a7", "b1", "c1", "b2", "b3"]
    visits = [asyncio.create_task(visit(name)) for name in names]
    await asyncio.sleep(0)
    assert lane.waiting == 6
    lane.leave()
    results = await asyncio.gather(*visits, return_exceptions=True)

    assert served == ["b1", "c1", "a1", "b2", "a2", "a3"]
    assert sum(isinstance(result, UnavailableError) for result in results) == 5
    assert (lane.running, lane.waiting) == (0, 0)


async def test_a_task_that_is_dropped_as_its_client_leaves_frees_no_place():
    lane = Lane("long", 1, width=1, most_waiting=2)
    lane.try_enter("a")
    first, dropped = (asyncio.create_task(lane.queue("a")) for _ in range(2))
    other = asyncio.create_task(lane.queue("b"))
    asyncio.get_running_loop().call_soon(dropped.cancel)
    await asyncio.wait([dropped])
    assert (lane.running, lane.waiting) == (1, 2)
    first.cancel()
    other.cancel()


def fill(budget, owner, size):
    with suppress(UnavailableError):
        while True:
            budget.check(owner, size, arrived=0, small=size <= 4)
            budget.add(owner, size)


@pytest.mark.parametrize("replies", [0, 5000])
@pytest.mark.parametrize("size", [1, 4, 100, 256])
def test_one_owner_leaves_room_for_the_largest_body_of_another(size, replies):
    budget = ByteBudget(1024, is_shared=True)
    fill(budget, "a", size)
    assert 500 <= budget.used <= 640
    budget.add("a", replies)

    budget.check("b", 256, arrived=0, small=False)
    budget.add("b", 200)
    budget.check("b", 256, arrived=200, small=False)


def test_a_lone_owner_has_all_the_room():
    fill(budget := ByteBudget(1024, is_shared=False), "a", 256)
    assert budget.used == 1024


@pytest.mark.parametrize("gives_way", [False, True])
async def test_memory_that_a_request_waits_for_is_not_given_to_later_ones(gives_way):
    memory, first, large = MemoryBudget(100), Claim(), Claim(gives_way, wanted=80)
    assert memory.try_grow(first, 30)
    waiting = asyncio.create_task(memory.queue(large))
    await asyncio.sleep(0)

    assert memory.try_grow(Claim(), 20)
    later = Claim()
    assert memory.try_grow(later, 10) == gives_way
    memory.release(later)
    memory.release(first)
    await waiting
    assert memory.used == 100


def test_memory_that_was_taken_unasked_is_not_given_out_again():
    memory = MemoryBudget(1000)
    memory.count(Claim(), 900)
    assert not memory.try_grow(Claim(), 900)
    assert memory.try_grow(Claim(), 100)
