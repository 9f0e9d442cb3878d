"""Senders, receivers, sources, sinks, event time, snapshots, other processes and asyncio."""

import asyncio
import errno
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rk


def test_a_long_stream_arrives_whole(runtime):
    picky = runtime.spawn("picky", shards=2)
    receiver, sender = picky.receiver(), picky.sender()
    numbers = np.arange(1, 300_000, 3, dtype="i4")

    def feed():
        with sender:
            sender.send(numbers, keys=numbers % 5, times=numbers)

    thread = threading.Thread(target=feed)
    thread.start()
    batches = [receiver.recv(50_000), *receiver]
    thread.join()
    assert (len(batches[0]), batches[0].messages.dtype) == (50_000, picky.out_dtype)
    for batch in batches:
        assert np.array_equal(batch.messages["price"], batch.times)
        assert np.array_equal(batch.keys, batch.times % 5)
    assert np.array_equal(np.sort(np.concatenate([batch.times for batch in batches])), numbers)


def test_timeouts_say_how_far_they_came_and_lose_nothing(runtime):
    tally = runtime.spawn("tally")
    sender, receiver = tally.sender(capacity=15), tally.receiver()
    with pytest.raises(TimeoutError):
        receiver.recv(timeout=0)
    tally.pause()
    with pytest.raises(rk.Timeout) as raised:
        sender.send(np.ones(100, "i8"), timeout=0.01)
    assert raised.value.sent == sender.sent == 15
    tally.resume()
    tally.drain(20)
    assert receiver.recv(10).messages.tolist() == list(range(1, 11))
    assert receiver.recv(10, timeout=0.01).messages.tolist() == list(range(11, 16))
    with pytest.raises(ValueError):
        receiver.recv(timeout=float("nan"))


def test_a_short_message_is_zero_beyond_its_length(runtime):
    echo = runtime.spawn("echo")
    sender, receiver = echo.sender(), echo.receiver()
    messages = np.zeros(2, echo.in_dtype)
    messages["name"] = b"abcde"
    with pytest.raises(rk.Error, match="too long"):
        sender.send(messages, lengths=97)
    sender.send(messages, lengths=[10, 96])
    batch = receiver.recv(2, timeout=20)
    assert (batch.lengths.tolist(), batch.messages["name"].tolist()) == (
        [10, 96],
        [b"ab", b"abcde"],
    )
    assert not any(batch.messages[:1].tobytes()[10:])


def test_a_refusal_comes_in_its_place(runtime):
    tally = runtime.spawn("tally", keys=1)
    sender, receiver = tally.sender(), tally.receiver()
    sender.send([1, 2, 3], keys=[5, 6, 5])
    assert receiver.recv(3, timeout=20).messages.tolist() == [1]
    with pytest.raises(rk.Error, match="new key 6"):
        receiver.recv(timeout=20)
    assert receiver.recv(timeout=20).messages.tolist() == [4]


def test_lost_messages_are_told_of(module):
    with pytest.raises(rk.Error, match="1 message") as raised, rk.Runtime(module) as runtime:
        picky = runtime.spawn("picky")
        picky.sender().send([-errno.EDOM, -errno.EINVAL], keys=8)
        runtime.start()
        while not (letter := picky.take_dead_letter()):
            pass
        assert (letter.message, letter.key, letter.error) == (-errno.EDOM, 8, -errno.EDOM)
    assert raised.value.errno == errno.ENOMSG


def test_files_statistics_and_state(module, tmp_path):
    np.arange(1000).tofile(tmp_path / "in")
    with rk.Runtime(module, no_control=True) as runtime, (tmp_path / "out").open("wb") as out:
        tally = runtime.spawn("tally", name="sums")
        tally.import_state([4, 2], [-1, 1000])
        source = tally.source(tmp_path / "in", key=2, framing="fixed", no_uring=True)
        tally.sink(out)
        runtime.start()
        runtime.wait_for_streams(20)
        assert (source.stats().messages, source.stats().uses_uring) == (1000, 0)
        stats = tally.stats()
        assert (stats.name, stats.backend, stats.block.messages_processed) == ("sums", "simd", 1000)
        assert runtime.stats().pid == os.getpid()
        assert [each.tolist() for each in tally.export_state()] == [[2, 4], [500_500, -1]]
    assert np.array_equal(np.fromfile(tmp_path / "out", "i8"), 1000 + np.arange(1000).cumsum())


def test_a_watermark_closes_a_window(runtime):
    first, last = runtime.spawn_window("total", size=1e-6, late_to_port=True)
    sender, results, late = first.sender(event_time=True), last.receiver(), first.receiver(port=1)
    sender.send([1.0, 2.0, 4.0], keys=3, times=[10, 999, 1000])
    sender.tick(1000)
    batch = results.recv(timeout=20)
    assert (batch.messages.tolist(), batch.keys.tolist(), batch.times.tolist()) == ([3], [3], [999])
    sender.send(8.0, times=5)
    assert late.recv(timeout=20).messages.tolist() == [8]


def test_a_snapshot_resumes_also_with_calls(module, tmp_path):
    with rk.Runtime(module) as runtime:
        called, tally = runtime.spawn("tally", name="called"), runtime.spawn("tally")
        runtime.start()
        called.call(7)
        receiver = tally.receiver()
        tally.call(100)
        sender = tally.sender()
        sender.send([1, 2, 3])
        assert len(receiver.recv(2, timeout=20)) == 2
        runtime.snapshot().save(tmp_path / "cut", note=b"mine")
    snapshot = rk.Snapshot.load(tmp_path / "cut")
    with rk.Runtime(module) as runtime:
        called, tally = runtime.spawn("tally", name="called"), runtime.spawn("tally")
        sender, receiver = tally.sender(), tally.receiver()
        runtime.restore(snapshot)
        runtime.start()
        assert (snapshot.note, snapshot.position(sender).messages) == (b"mine", 3)
        assert called.call(1) == 8
        sender.close()
        assert receiver.recv(3, timeout=20).messages.tolist() == [103, 106]
        with pytest.raises(EOFError):
            receiver.recv(timeout=20)
    with pytest.raises(FileNotFoundError):
        rk.Snapshot.load(tmp_path / "none")


def test_a_snapshot_folder_outlives_dropped_handles(module, tmp_path):
    for expected in 5, 10:
        with rk.Runtime(module, snapshot_dir=tmp_path) as runtime:
            tally = runtime.spawn("tally")
            sender, receiver = tally.sender(), tally.receiver()
            runtime.start()
            sender.send(5)
            assert receiver.recv(timeout=20).messages.tolist() == [expected]
            del sender, receiver
            with pytest.raises(rk.Error, match="snapshot"):
                tally.call(1)


def test_another_process_attaches(runtime, script):
    tally = runtime.spawn("tally", name="sums", shards=2)
    receiver = tally.receiver(capacity=8191)
    said = script(f"""
        raw = rk.attach({runtime.stats().name!r}, "sums")
        with raw.sender() as sender:
            sender.send(np.array([5]).view(raw.in_dtype))
            sender.drain()
        with rk.attach({runtime.stats().name!r}, "sums", module) as sums:
            receiver = sums.receiver()
            print(sums.call(1), sums.map(np.ones(3000, "i8"))[-1], len(receiver.recv(3001, 20)))
    """)
    assert said == "6 3006 3001"
    assert receiver.recv(3002, timeout=20).messages[-1] == 3006


def test_asyncio(runtime):
    tally, other = runtime.spawn("tally"), runtime.spawn("tally")
    sender, receiver = tally.sender(), tally.receiver()

    async def feed():
        with sender:
            await sender.send_async(np.ones(20_000, "i8"))

    async def main():
        with pytest.raises(TimeoutError):
            await receiver.recv_async(timeout=0.01)
        feeding = asyncio.create_task(feed())
        sums = np.concatenate([batch.messages async for batch in receiver])
        await feeding
        assert np.array_equal(sums, np.arange(1, 20_001))
        assert await other.call_async(2) == 2
        assert (await other.map_async([1, 1])).tolist() == [3, 4]
        other.pause()
        with pytest.raises(TimeoutError):  # asyncio.run() waits for the call's thread
            await asyncio.wait_for(other.call_async(1), 0.01)

    asyncio.run(main())


def test_one_thread_sends_more_than_the_rings_hold_and_then_receives(runtime):
    first, second = runtime.spawn("tally"), runtime.spawn("tally")
    sender, receivers = first.sender(), (first.receiver(), first.connect(second).receiver())
    sender.send(np.ones(20_000, "i8"), timeout=20)
    with ThreadPoolExecutor(2) as pool:
        sums, totals = pool.map(lambda each: each.recv(20_000, timeout=20).messages, receivers)
    assert np.array_equal(sums, np.arange(1, 20_001))
    assert np.array_equal(totals, sums.cumsum())


def test_with_a_snapshot_folder_unread_outputs_stay_in_the_ring(module, tmp_path):
    with rk.Runtime(module, snapshot_dir=tmp_path) as runtime:
        tally = runtime.spawn("tally")
        sender, receiver = tally.sender(), tally.receiver()
        runtime.start()
        with pytest.raises(TimeoutError):
            sender.send(np.ones(5000, "i8"), timeout=0.3)
        assert len(receiver.recv(sender.sent, timeout=20)) == sender.sent


def test_a_drain_ends_though_a_source_keeps_the_ring_full(runtime):
    slow = runtime.spawn("slow")
    idle = slow.connect(runtime.spawn("picky"))  # nothing reaches it
    source = slow.source("/dev/zero", capacity=255)
    while slow.stats().messages_offered < 255:
        time.sleep(0.001)
    try:
        slow.drain(20)
        idle.drain(20)
    finally:
        source.stop()
