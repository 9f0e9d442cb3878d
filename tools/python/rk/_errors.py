"""The exceptions of the package."""

import errno
import os
from typing import Any, NoReturn

from numpy.typing import NDArray


class Error(OSError):
    """A call has failed. `errno` is the C API's code, and `strerror` has the cause."""

    #: How many messages a failed `Sender.send` had queued.
    sent = 0


class Timeout(Error, TimeoutError):
    """The timeout has passed."""


class EndOfStream(Error, EOFError):
    """The actor's stream has ended, and everything was read."""


class NotFound(Error, FileNotFoundError):
    """There is no such file, module, type or actor."""


class Closed(Error):
    """The handle or its runtime is closed."""


class CompileError(Error):
    """A module did not compile. The text is the compiler's."""


class HandlerError(Error):
    """A message of `call` or `map` has failed, and `errno` is its code."""

    #: The first input that failed.
    index = 0
    #: What `map` would have returned for the other inputs, all of which were handled.
    outputs: NDArray[Any] | tuple[NDArray[Any], NDArray[Any]] | None = None


_BY_CODE: dict[int, type[Error]] = {
    errno.EAGAIN: Timeout,
    errno.ETIMEDOUT: Timeout,
    errno.ENODATA: EndOfStream,
    errno.ENOENT: NotFound,
    errno.EBADF: Closed,
}


def from_code(code: int, sentence: str) -> Error:
    return _BY_CODE.get(code, Error)(code, sentence)


def failure(code: int, subject: str) -> HandlerError:
    cause = os.strerror(code)
    if code == errno.ENOSPC:
        cause += ", as when its key is new and the state table is full"
    return HandlerError(code, f"{subject} failed with code {-code} ({cause})")


def raise_failure(code: int) -> NoReturn:
    raise failure(code, "the message")
