"""Closing, dropping, forking and exiting, in any order."""

import functools
import gc
import itertools
import os
import signal
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rk


def endless_waits(runtime):
    tally = runtime.spawn("tally")
    sender, receiver, sink = tally.sender(), tally.receiver(), tally.sink(os.devnull)
    tally.pause()
    sender.send(1)
    return [
        receiver.recv,
        receiver.recv,
        lambda: sender.send(np.ones(5000, "i8")),
        sender.drain,
        lambda: tally.call(1),
        lambda: tally.map(np.ones(5000, "i8")),
        sink.wait,
        tally.drain,
    ], tally


def test_closing_ends_the_waits_of_other_threads_and_every_later_call(runtime):
    waits, _ = endless_waits(runtime)
    with ThreadPoolExecutor(len(waits)) as pool:
        futures = [pool.submit(wait) for wait in waits]
        time.sleep(0.2)
        runtime.close()
        assert [type(future.exception(20)) for future in futures] == [rk.Closed] * len(waits)
    for call in *waits, runtime.start, runtime.stats, runtime.snapshot:
        with pytest.raises(rk.Closed):
            call()


def test_ctrl_c_ends_each_wait(runtime):
    waits, tally = endless_waits(runtime)
    for wait in waits:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGINT]).start()
            wait()
    tally.stop()


def test_a_send_that_ctrl_c_ends_has_counted_its_messages(runtime):
    tally = runtime.spawn("tally")
    sender = tally.sender(capacity=15)
    tally.pause()
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.02, os.kill, [os.getpid(), signal.SIGINT]).start()
        sender.send(np.ones(100, "i8"))
    assert sender.sent == tally.stats().messages_offered


@pytest.mark.parametrize("index", [0, 2, 4, 7])
def test_a_signal_handler_may_close_the_runtime(runtime, index):
    waits, _ = endless_waits(runtime)
    earlier = signal.signal(signal.SIGALRM, lambda *_: runtime.close())
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    with pytest.raises(rk.Closed):
        waits[index]()
    signal.signal(signal.SIGALRM, earlier)


def test_no_signal_handler_can_run_while_a_call_holds_its_handle(runtime):
    """One that closed the runtime there would wait for its own thread."""
    tally, depth, ran = runtime.spawn("tally"), 0, []

    def profile(frame, event, argument):
        nonlocal depth
        if argument is rk._core.invoke:
            depth += 1 if event == "c_call" else -1
        elif depth and event == "call" and "ctypes" in frame.f_code.co_qualname:
            ran.append(frame.f_code.co_qualname)

    sys.setprofile(profile)
    try:
        tally.import_state([1], [2])
        tally.take_dead_letter()
    finally:
        sys.setprofile(None)
    assert not ran


def test_the_last_handle_keeps_the_runtime_and_its_buffers(module):
    for order in itertools.permutations(range(4)):
        table = np.arange(256, dtype="f4")
        runtime = rk.Runtime(module, name=f"dropped-{os.getpid()}")  # so the last must be closed
        actor = runtime.spawn("lookup", buffers=[table])
        objects = [runtime, actor, actor.receiver(), actor.sender()]
        runtime.start()
        objects[3].send(7)
        batch, memory = objects[2].recv(timeout=20), weakref.ref(table)
        del runtime, actor, table
        for index in order:
            assert memory() is not None
            objects[index] = None
        assert memory() is None
        assert batch.messages.tolist() == [7]


def test_a_dropped_receiver_holds_nothing_back(runtime):
    tally = runtime.spawn("tally")
    cycle = [tally.receiver()]
    cycle.append(cycle)
    del cycle
    gc.collect()
    tally.sender().send(np.ones(10_000, "i8"), timeout=20)


def test_buffers_are_checked(runtime):
    class Tensor:
        def __init__(self, array):
            self.__dlpack__ = array.__dlpack__

    table = np.arange(512, dtype="f4")
    assert runtime.spawn("lookup", buffers=[Tensor(table[3:])]).call(4) == 7
    for buffer in table[::2], Tensor(table[::2]), (table, table):
        with pytest.raises(ValueError, match="buffer 0"):
            runtime.spawn("lookup", buffers=[buffer])
    with pytest.raises(rk.Error, match="buffer"):
        runtime.spawn("lookup")


def test_a_forked_child_and_an_exit_with_waiting_threads_are_clean(script):
    said = script("""
        runtime = rk.Runtime(module)
        tally, idle = runtime.spawn("tally"), runtime.spawn("tally")
        receiver = idle.receiver()
        runtime.start()
        tally.call(1)

        def keep(work):
            try:
                while True:
                    work()
            except rk.Closed:
                pass

        for work in receiver.recv, lambda: tally.map(np.ones(9999, "i8"), keys=1):
            threading.Thread(target=keep, args=[work], daemon=True).start()
        time.sleep(0.05)
        if not os.fork():
            for work in receiver.recv, lambda: tally.call(1), tally.stats:
                try:
                    work()
                except rk.Error as error:
                    print("parent process" in str(error))
            runtime.close()
            with rk.Runtime(module) as own:
                own.start()
                print(own.spawn("tally").call(5))
            sys.exit()
        print(os.wait()[1], tally.call(1))
    """)
    assert said.split() == ["True", "True", "True", "5", "0", "2"]


def interrupt_at(step, work):
    """Raises KeyboardInterrupt at one of the places where Python looks for signals: as a function
    starts, and after one in C. Returns what `work` does, or None if it was cut short."""
    steps = itertools.count()

    def profile(frame, event, argument):
        if event in ("call", "c_return") and frame is not here and next(steps) == step:
            raise KeyboardInterrupt

    here = sys._getframe()
    sys.setprofile(profile)
    try:
        return work()
    except KeyboardInterrupt:
        return None
    finally:
        sys.setprofile(None)


def test_ctrl_c_at_any_point_of_a_receive_loses_nothing_and_frees_the_handle(runtime):
    tally = runtime.spawn("tally")
    sender, receiver = tally.sender(), tally.receiver()
    with ThreadPoolExecutor(1) as other_thread:
        for step in itertools.count():
            sender.send([1] * 5, keys=step)
            tally.drain(20)
            batch = interrupt_at(step, functools.partial(receiver.recv, 5, 0))
            if batch is not None:
                break
            parts = [other_thread.submit(receiver.recv, count, 0).result() for count in (2, 3)]
            assert [part.messages.tolist() for part in parts] == [[1, 2], [3, 4, 5]]
    assert (step > 10, batch.messages.tolist()) == (True, [1, 2, 3, 4, 5])
