"""call() and map(), and the channels that carry them."""

import ctypes
import errno
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from . import _core
from ._api import CONSTANTS, options
from ._convert import Dtype, to_column
from ._core import Handle
from ._endpoints import Receiver
from ._errors import Error, failure
from ._module import ActorType
from ._waiting import Start

#: Starts the names of a channel's sender and receiver.
CHANNEL_PREFIX = "python-call-"
_WINDOW_BYTES, _WINDOW_MESSAGES = 1 << 20, 1023
_SHORTEST_NS = 1_000_000


class Opener(Protocol):
    def __call__(self, side: str, opts: Any) -> Handle:
        """Opens a "sender" or a "receiver" on an actor."""


class Channels:
    """An actor's channels. Each has a sender, which keeps the actor's stream from ending, and ends
    it if it is the last. So they stay open only while no other feed could end the stream."""

    def __init__(self, opener: Opener, type: ActorType, start: Start, needs_tags: bool) -> None:
        self.opener, self.type, self.start, self.needs_tags = opener, type, start, needs_tags
        self.all: list[_core.Channel] = []
        self.are_kept = True
        self.refusal: str | None = None
        self.readers: weakref.WeakSet[Receiver] = weakref.WeakSet()
        self.downstream: list[Channels] = []
        self._senders: set[Handle] = set()
        self._has_other_feeds = False
        # Handles that serve no call, and are open only so that the stream does not end.
        self._holders: list[Handle] = []

    def _open_handles(self, name: str, window: int) -> tuple[Handle, Handle]:
        given = {"name": name, "capacity": window}
        opts = options("rk_sender_opts", given)
        opts.flags = CONSTANTS["RK_COMPLETIONS"]
        sender = self.opener("sender", opts)
        given["capacity"] = window * self.type.max_outputs
        try:
            opts = options("rk_receiver_opts", given, replies_to=ctypes.c_void_p(sender.pointer))
            return sender, self.opener("receiver", opts)
        except BaseException:
            self._holders.append(sender)
            raise

    def _window(self) -> int:
        size = max(
            self.type.in_dtype.itemsize, self.type.out_dtype.itemsize * self.type.max_outputs
        )
        return min(max(_WINDOW_BYTES // size, 2), _WINDOW_MESSAGES)

    def add(self) -> None:
        if self.refusal:
            raise Error(errno.EINVAL, self.refusal)
        if not self.are_kept and not self._has_other_feeds:
            raise Error(errno.EPIPE, "the actor's stream has ended, as its last sender was closed")
        window = self._window()
        handles = self._open_handles(CHANNEL_PREFIX + os.urandom(6).hex(), window)
        layouts = self.type.inputs[0].layout, self.type.outputs[0].layout
        self.all.append(
            _core.Channel(*handles, *layouts, self.type.max_outputs, window, self.needs_tags)
        )
        self._close_holders()

    def stand_in(self, name: str) -> None:
        """Opens the handles of a channel that is in a snapshot, as a restore insists on them."""
        try:
            self._holders += self._open_handles(name, self._window())
        except Error as error:
            if error.errno != errno.EEXIST:  # from an earlier restore, which was refused
                raise

    def _close_holders(self) -> None:
        holders, self._holders = self._holders, []
        for holder in reversed(holders):
            holder.close()

    def close_idle(self) -> None:
        for channel in list(self.all):
            if channel.retire():
                self.all.remove(channel)
                channel.receiver.close()
                channel.sender.close()
        self._close_holders()

    def _review(self) -> None:
        self.are_kept = bool(self._senders)
        if not self.are_kept:
            self.close_idle()

    def note_sender(self, sender: Handle) -> None:
        self._senders.add(sender)
        self._review()

    def close_sender(self, sender: Handle) -> None:
        sender.close()
        self._senders.discard(sender)
        self._review()

    def note_other_feed(self) -> None:
        """For a source or a connection, which ends without a word to Python."""
        self._has_other_feeds = True
        self._review()

    def make_room(self) -> bool:
        """Empties the receivers of this thread, here and downstream. False if none had outputs."""
        moved = [reader._make_room() for reader in list(self.readers)]
        return any(moved + [channels.make_room() for channels in self.downstream])

    def pace_send(self, last_ns: int) -> int:
        """A receiver that was just emptied is soon full again, so the next attempt is short."""
        return _SHORTEST_NS if self.make_room() else min(2 * last_ns, _core.SLICE_NS)

    def on_stall(self, waited_ns: int) -> None:
        self.start.check(waited_ns)
        self.make_room()


class Callee:
    """What an actor of this process and one of another have in common."""

    def __init__(self, name: str, channels: Channels) -> None:
        self.name, self.type = name, channels.type
        self._channels, self._on_stall = channels, channels.on_stall

    @property
    def in_dtype(self) -> Dtype:
        return self.type.in_dtype

    @property
    def out_dtype(self) -> Dtype:
        return self.type.out_dtype

    def call(self, message: Any, key: int = 0, timeout: float | None = None) -> Any:
        """Sends one message, and returns its output, or None if it has none.

        A type whose max_outputs is above 1 always gives an array. A failure raises HandlerError.
        """
        channels = self._channels
        try:  # the first try of _exchange(), without the cost of calling that
            reply = _core.call(channels.all, message, key, timeout, self._on_stall)
        finally:
            if not channels.are_kept:
                channels.close_idle()
        if reply is NotImplemented:
            return self._exchange(_core.call, message, key, timeout, self._on_stall)
        return reply

    def _exchange(self, function: Callable[..., Any], *arguments: Any) -> Any:
        channels = self._channels
        try:
            while (result := function(channels.all, *arguments)) is NotImplemented:
                channels.add()
            return result
        finally:
            if not channels.are_kept:
                channels.close_idle()

    def _map(
        self,
        messages: Any,
        keys: Any,
        timeout: float | None,
        return_index: bool,
        on_stall: Callable[[int], None],
    ) -> Any:
        array = self.type.inputs[0].layout.pack(messages)
        count = array.nbytes // self.in_dtype.itemsize
        keys = to_column(keys, count, np.uint64, "keys")
        outputs, origins, failures, first, code = self._exchange(
            _core.map, array, keys, timeout, on_stall, return_index
        )
        if self._channels.needs_tags:
            order = np.argsort(origins, kind="stable")
            outputs, origins = outputs.take(order, axis=0), origins[order]
        result = (outputs, origins) if return_index else outputs
        if not failures:
            return result
        error = failure(code, f"message {first}, the first of {failures} among {count},")
        error.index, error.outputs = first, result
        try:
            raise error
        finally:
            del error  # its traceback would keep this frame, and so the runtime

    def map(
        self,
        messages: Any,
        keys: Any = None,
        *,
        timeout: float | None = None,
        return_index: bool = False,
    ) -> Any:
        """Sends any number of messages, and returns all their outputs in the order of the inputs.

        With `return_index` it also gives the index of each output's input. If some messages fail,
        it handles the others and then raises HandlerError.
        """
        return self._map(messages, keys, timeout, return_index, self._on_stall)

    async def _in_thread(self, work: Callable[[Callable[[int], None]], Any]) -> Any:
        import asyncio

        loop, is_over = asyncio.get_running_loop(), threading.Event()

        def on_stall(waited_ns: int) -> None:
            if is_over.is_set():
                raise Error(errno.ECANCELED, "the task was cancelled")
            self._channels.start.check(waited_ns)
            loop.call_soon_threadsafe(self._channels.make_room)

        try:
            return await asyncio.to_thread(work, on_stall)
        finally:
            is_over.set()

    async def call_async(self, message: Any, key: int = 0, timeout: float | None = None) -> Any:
        return await self._in_thread(
            lambda on_stall: self._exchange(_core.call, message, key, timeout, on_stall)
        )

    async def map_async(
        self,
        messages: Any,
        keys: Any = None,
        *,
        timeout: float | None = None,
        return_index: bool = False,
    ) -> Any:
        return await self._in_thread(
            lambda on_stall: self._map(messages, keys, timeout, return_index, on_stall)
        )
