"""Waits, made of attempts so short that Ctrl-C and close() get through between them."""

import errno
import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

from ._api import FOREVER, nanoseconds
from ._core import SLICE_NS, invoke
from ._errors import Error, Timeout

T = TypeVar("T")

#: Waits for up to so many nanoseconds, and raises Timeout if it is not done.
Attempt = Callable[[int], T]
#: Runs between two attempts. From the nanoseconds that the last had, it gives those of the next.
Pace = Callable[[int], int]


class Start:
    """Whether a runtime has started. librk would end a wait on one that has not after 2 s, but it
    sees only the attempts."""

    def __init__(self, has_happened: bool) -> None:
        self.has_happened = has_happened

    def check(self, waited_ns: int) -> None:
        if waited_ns > 2e9 and not self.has_happened:
            raise Error(errno.ENOTCONN, "no actor can run until the runtime's start() is called")


def _limit(timeout: float | None) -> int:
    return FOREVER if timeout is None else nanoseconds(timeout, "a timeout")


def evenly(_: int) -> int:
    return SLICE_NS


def wait(attempt: Attempt[T], timeout: float | None, start: Start, pace: Pace = evenly) -> T:
    limit, began, waited, length = _limit(timeout), time.monotonic_ns(), 0, SLICE_NS
    while True:
        try:
            return attempt(min(limit - waited, length))
        except Timeout:
            if (waited := time.monotonic_ns() - began) >= limit:
                raise
        start.check(waited)
        length = pace(length)


def wait_for(
    function: Callable[..., Any], *arguments: Any, timeout: float | None, start: Start
) -> None:
    """For a function of librk's whose last argument is its timeout."""
    wait(lambda ns: invoke(function, *arguments, ns), timeout, start)


async def _until_readable(fd: int, seconds: float) -> None:
    import asyncio

    loop, is_readable = asyncio.get_running_loop(), asyncio.Event()
    # The loop gets its own descriptor, as the handle's may be closed meanwhile.
    own = os.dup(fd)
    timer = loop.call_later(seconds, is_readable.set)
    try:
        loop.add_reader(own, is_readable.set)
        await is_readable.wait()
    finally:
        timer.cancel()
        loop.remove_reader(own)
        os.close(own)


async def wait_async(
    attempt: Attempt[T], fileno: Callable[[], int], timeout: float | None, start: Start
) -> T:
    import asyncio

    limit, began = _limit(timeout), time.monotonic_ns()
    await asyncio.sleep(0)  # or a stream that is always ready would starve the other tasks
    while True:
        fd = fileno()  # first, as only later attempts make it readable
        try:
            return attempt(0)
        except Timeout:
            if (waited := time.monotonic_ns() - began) >= limit:
                raise
        start.check(waited)
        await _until_readable(fd, min(limit - waited, SLICE_NS) / 1e9)
