"""call() and map()."""

import errno
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rk

SPREADS = [{}, {"shards": 3}, {"shards": 3, "spread": "evenly"}]
NUMBERS = np.arange(50_000, dtype="i4")


@pytest.mark.parametrize("options", SPREADS)
def test_filters_and_several_outputs_keep_the_order_of_the_inputs(runtime, options):
    picky, repeat = runtime.spawn("picky", **options), runtime.spawn("repeat", **options)
    assert picky.call(3) is None
    assert picky.call(4)["price"] == 4
    outputs, index = picky.map(NUMBERS, NUMBERS % 7, return_index=True)
    assert outputs.dtype == picky.out_dtype
    assert np.array_equal(index, NUMBERS[NUMBERS % 3 != 0])
    assert np.array_equal(outputs["price"], index)
    assert np.array_equal(picky.map(NUMBERS)["price"], index)

    assert [repeat.call(n).tolist() for n in (10, 12, 9)] == [[], [12, 12], [9] * 8]
    expected = np.repeat(NUMBERS, np.minimum(NUMBERS % 10, 8))
    assert np.array_equal(repeat.map(NUMBERS, NUMBERS % 7), expected)
    assert np.array_equal(repeat.map(NUMBERS, return_index=True)[1], expected)


@pytest.mark.parametrize("shards", [1, 4])
def test_each_key_has_its_state(runtime, shards):
    sums = runtime.spawn("tally", shards=shards).map(np.ones(len(NUMBERS), "i8"), NUMBERS % 100)
    assert np.array_equal(sums, NUMBERS // 100 + 1)


@pytest.mark.parametrize("options", SPREADS)
def test_a_failure_is_raised_with_the_other_outputs(runtime, options):
    picky = runtime.spawn("picky", **options)
    with pytest.raises(rk.HandlerError, match="Invalid argument"):
        picky.call(-errno.EINVAL)
    with pytest.raises(rk.HandlerError, match="message 2, the first of 2 among 5") as raised:
        picky.map([1, 3, -errno.ETIMEDOUT, 2, -errno.EIO], keys=range(5))
    assert (raised.value.errno, raised.value.index) == (errno.ETIMEDOUT, 2)
    assert raised.value.outputs["price"].tolist() == [1, 2]
    assert picky.call(5)["price"] == 5


@pytest.mark.parametrize("when_full", ["refuse", "drop"])
def test_a_full_table_is_a_failure(runtime, when_full):
    tally = runtime.spawn("tally", keys=2, when_full=when_full)
    with pytest.raises(rk.HandlerError, match="table is full") as raised:
        tally.map([1, 2, 3, 4], keys=[1, 2, 3, 1])
    assert (raised.value.index, raised.value.outputs.tolist()) == (2, [1, 2, 5])


def test_a_failed_or_stopped_actor_ends_the_wait(module):
    runtime = rk.Runtime(module)
    picky, tally = runtime.spawn("picky", on_error="stop"), runtime.spawn("tally")
    with pytest.raises(rk.Error, match=r"start\(\)"):
        tally.call(1)
    runtime.start()
    with pytest.raises(rk.Error, match="has failed"):
        picky.map(np.arange(5000, -5000, -1, dtype="i4"))
    tally.stop()
    with pytest.raises(rk.Error, match="ended|stopped"):
        tally.call(1)
    with pytest.raises(rk.Error, match="has failed"):
        runtime.close()


@pytest.mark.parametrize("shards", [1, 2])
def test_no_later_call_gets_the_reply_of_one_that_gave_up(runtime, shards):
    tally = runtime.spawn("tally", shards=shards)
    tally.pause()
    with pytest.raises(TimeoutError, match="1023 were sent"):
        tally.map(np.ones(5000, "i8"), timeout=0.5)
    tally.resume()
    assert tally.call(7, key=1) == 7

    tally.pause()

    def interrupt_once_sent():
        while tally.stats().messages_offered < 1025:
            time.sleep(0.001)
        os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=interrupt_once_sent).start()
        tally.call(1000)
    tally.resume()
    assert tally.map([1, 1]).tolist() == [2024, 2025]


def test_threads_and_other_senders_get_only_their_own(runtime):
    tally = runtime.spawn("tally")
    sender = tally.sender()

    def work(key):
        sender.send(np.ones(3000, "i8"), keys=99)
        calls = [tally.call(key, key) for _ in range(200)]
        return np.concatenate([calls, tally.map(np.full(3000, key), keys=key)])

    tally.call(0)
    with ThreadPoolExecutor(4) as pool:
        for key, sums in enumerate(pool.map(work, range(1, 5)), 1):
            assert np.array_equal(sums, key * np.arange(1, 3201))
    sender.drain(20)
    assert tally.call(0, 99) == sender.sent == 12000


def test_a_map_gets_past_this_threads_unread_receivers_which_lose_nothing(runtime):
    first, second = runtime.spawn("tally"), runtime.spawn("tally")
    receivers = first.receiver(), first.connect(second).receiver()
    sums = first.map(np.ones(20_000, "i8"), timeout=60)
    with pytest.raises(rk.Error, match="receive them first"):
        runtime.snapshot()
    assert np.array_equal(receivers[0].recv(20_000, timeout=60).messages, sums)
    assert np.array_equal(receivers[1].recv(20_000, timeout=60).messages, sums.cumsum())


def read_to_end(receiver):
    messages = []
    with pytest.raises(EOFError):
        while True:
            messages += receiver.recv(timeout=20).messages.tolist()
    return messages


def test_calls_neither_end_a_stream_nor_keep_it_open(runtime):
    first, second = runtime.spawn("tally"), runtime.spawn("tally")
    receiver = second.receiver()
    assert second.call(1) == 1
    first.connect(second)
    assert [second.call(1), second.call(1), first.call(10)] == [2, 3, 10]
    with first.sender() as sender:
        assert first.call(0) == 10
        sender.drain()
    assert read_to_end(receiver) == [1, 2, 3, 13, 23]
    with pytest.raises(rk.Error, match="has ended"):
        first.call(1)


def test_an_ordered_actor_names_the_remedy(runtime):
    with pytest.raises(rk.Error, match="evenly"):
        runtime.spawn("picky", shards=2, spread="ordered").call(1)
