from collections.abc import Callable
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from ._errors import Error

SLICE_NS: int

@final
class Handle:
    """A pointer of librk's, which `closer` frees, and so does the closing of `parent`."""

    def __new__(
        cls,
        pointer: int,
        what: str,
        closer: Callable[[int], Any],
        parent: Handle | None,
        survives_fork: bool = False,
        /,
    ) -> Self: ...
    @property
    def pointer(self) -> int: ...
    @property
    def moved(self) -> int:
        """How many messages `send` or `receive` has moved through it."""
    @property
    def is_open(self) -> bool: ...
    def check(self) -> None:
        """Raises unless it is open."""
    def close(self) -> bool:
        """Waits for the calls in progress, and frees it. False if it was not open."""

@final
class Layout:
    """A message's dtype; the dtype and shape of its only member, if it has just one; and what
    makes an array of messages from any other value."""

    def __new__(
        cls,
        dtype: np.dtype[Any],
        plain: np.dtype[Any] | None,
        plain_shape: tuple[int, ...],
        convert: Callable[[Any], NDArray[Any]],
        /,
    ) -> Self: ...
    def pack(self, value: Any, /) -> NDArray[Any]:
        """A contiguous array whose bytes are the messages."""

@final
class Channel:
    """A sender and the receiver of its replies. exchange.h describes the numbers."""

    def __new__(
        cls,
        sender: Handle,
        receiver: Handle,
        requests: Layout,
        replies: Layout,
        max_outputs: int,
        window: int,
        needs_tags: bool,
        /,
    ) -> Self: ...
    @property
    def sender(self) -> Handle: ...
    @property
    def receiver(self) -> Handle: ...
    def retire(self) -> bool:
        """Keeps every later call off it, and so lets it be closed. False if it is in use."""

def invoke(function: Callable[..., Any], /, *arguments: Any) -> Any:
    """Calls librk with the pointers of handles, which stay open meanwhile. Raises its errors."""

def send(
    sender: Handle,
    layout: Layout,
    messages: NDArray[Any],
    keys: NDArray[Any] | None,
    times: NDArray[Any] | None,
    lengths: NDArray[Any] | None,
    count: int,
    sent: int,
    timeout_ns: int,
    /,
) -> tuple[int, Error | None]:
    """Goes on from `sent`, and returns how far it has come."""

def receive(
    receiver: Handle, layout: Layout, kept: list[Any], most: int, timeout_ns: int, /
) -> Error | None:
    """Appends the fields of a Batch to `kept`, if there is any output. Returns the error after."""

def export_state(actor: Handle, state: Layout, /) -> bytes:
    """Each key, followed by its state."""

# These return NotImplemented if no channel is idle. `on_stall` gets the nanoseconds so far.
def call(
    channels: list[Channel],
    message: Any,
    key: int,
    timeout: float | None,
    on_stall: Callable[[int], None],
    /,
) -> Any: ...
def map(
    channels: list[Channel],
    messages: NDArray[Any],
    keys: NDArray[Any] | None,
    timeout: float | None,
    on_stall: Callable[[int], None],
    wants_origins: bool,
    /,
) -> Any:
    """The outputs and their inputs' indices; then the failures' count, first index and code."""
