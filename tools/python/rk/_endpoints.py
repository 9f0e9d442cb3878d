"""Senders and receivers."""

import ctypes
import errno
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from . import _core
from ._api import lib, whole_number
from ._convert import Array, Dtype, to_column
from ._core import Handle, invoke
from ._errors import Closed, EndOfStream, Error, Timeout
from ._module import Port
from ._params import pack_params
from ._waiting import Attempt, Pace, Start, T, evenly, wait, wait_async

# The most that one step of a receive allocates.
_PIECE_BYTES, _PIECE_MESSAGES = 1 << 20, 4096

#: The fields of a Batch.
Columns = tuple[Array, ...]


@dataclass(frozen=True, eq=False)
class Batch:
    """Outputs, in arrays that are the program's own. A message is zero beyond its length."""

    messages: Array
    keys: Array
    times: Array
    lengths: Array

    def __len__(self) -> int:
        return len(self.keys)

    def _columns(self) -> Columns:
        return self.messages, self.keys, self.times, self.lengths

    def __getitem__(self, part: slice) -> "Batch":
        return Batch(*(column[part] for column in self._columns()))


def _join(arrays: tuple[Array, ...]) -> Array:
    # As bytes, since np.concatenate() would pack a struct's fields anew.
    data = np.concatenate([array.reshape(-1).view(np.uint8) for array in arrays])
    return data.view(arrays[0].dtype).reshape(-1, *arrays[0].shape[1:])


class _Endpoint:
    def __init__(
        self, owner: object, handle: Handle, port: Port, start: Start, close: Callable[[], Any]
    ) -> None:
        self.dtype: Dtype = port.dtype
        self._owner = owner  # keeps the runtime open
        self._handle, self._layout, self._start, self._close = handle, port.layout, start, close
        self._lock = threading.RLock()

    def _alone(self, attempt: Attempt[T]) -> Attempt[T]:
        """librk lets only one thread at a time use a handle."""

        def take_turn(ns: int) -> T:
            self._handle.check()  # a forked child may have inherited the lock as held
            try:  # Ctrl-C may come just after the lock is taken
                if not self._lock.acquire(timeout=ns / 1e9):
                    raise Timeout(errno.ETIMEDOUT, "another thread is using this handle")
                return attempt(ns)
            finally:
                try:  # noqa: SIM105 (Ctrl-C could end suppress() before the release)
                    self._lock.release()
                except RuntimeError:  # it was not taken
                    pass

        return take_turn

    def _wait(self, attempt: Attempt[T], timeout: float | None, pace: Pace = evenly) -> T:
        return wait(self._alone(attempt), timeout, self._start, pace)

    def _descriptor(self, function: Callable[..., Any]) -> int:
        fd = ctypes.c_int()
        self._wait(lambda _: invoke(function, self._handle, ctypes.byref(fd)), None)
        return fd.value

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Sender(_Endpoint):
    """Sends to one input of an actor. Closing the actor's last sender ends its stream."""

    _params_dtype: Dtype | None = None
    _pace: Pace = staticmethod(evenly)  # of a wait for room in the ring

    @property
    def sent(self) -> int:
        """How many messages it has queued so far."""
        return self._handle.moved

    def _sending(self, messages: Any, keys: Any, times: Any, lengths: Any) -> Attempt[None]:
        array = self._layout.pack(messages)
        count, sent = array.nbytes // self.dtype.itemsize, 0
        columns = (
            to_column(keys, count, np.uint64, "keys"),
            to_column(times, count, np.int64, "times"),
            to_column(lengths, count, np.uint32, "lengths"),
        )

        def attempt(ns: int) -> None:
            nonlocal sent
            sent, error = _core.send(self._handle, self._layout, array, *columns, count, sent, ns)
            if not error and sent < count:
                error = Timeout(
                    errno.ETIMEDOUT,
                    f"only {sent} of {count} messages were queued in time; the actor may be slow, "
                    "paused, or held back by outputs that nobody reads",
                )
            if error:
                error.sent = sent
                try:
                    raise error
                finally:
                    del error  # its traceback would keep this frame, and so the sender

        return attempt

    def send(
        self,
        messages: Any,
        keys: Any = None,
        *,
        times: Any = None,
        lengths: Any = None,
        timeout: float | None = None,
    ) -> None:
        """Queues a message or an array of them, and waits while the actor's ring is full."""
        self._wait(self._sending(messages, keys, times, lengths), timeout, self._pace)

    async def send_async(
        self,
        messages: Any,
        keys: Any = None,
        *,
        times: Any = None,
        lengths: Any = None,
        timeout: float | None = None,
    ) -> None:
        attempt = self._alone(self._sending(messages, keys, times, lengths))
        await wait_async(attempt, self.fileno, timeout, self._start)

    def _control(self, function: Callable[..., Any], *values: Any, timeout: float | None) -> None:
        self._wait(lambda ns: invoke(function, self._handle, *values, ns), timeout, self._pace)

    def tick(self, time: int, timeout: float | None = None) -> None:
        """Sends a watermark: no later message of this sender is older than `time`."""
        self._control(lib.rk_send_tick, whole_number(time, "<i8", "a time"), timeout=timeout)

    def idle(self, timeout: float | None = None) -> None:
        """Lets clocks go on without this sender, until its next tick."""
        self._control(lib.rk_send_idle, timeout=timeout)

    def send_params(self, params: Any, timeout: float | None = None) -> None:
        """Replaces the actor's params at this point of the stream."""
        packed = pack_params(self._params_dtype, params)
        self._control(lib.rk_send_params, packed, len(packed), timeout=timeout)

    def drain(self, timeout: float | None = None) -> None:
        """Waits until the actor has taken all that this sender has sent."""
        self._wait(partial(invoke, lib.rk_sender_drain, self._handle), timeout)

    def fileno(self) -> int:
        """After a timeout of 0 has passed, this turns readable when there may be room."""
        return self._descriptor(lib.rk_sender_fd)


class Receiver(_Endpoint):
    """Reads one output of an actor. Iterating over it gives batches until the stream ends."""

    def __init__(
        self, owner: object, handle: Handle, port: Port, start: Start, close: Callable[[], Any]
    ) -> None:
        super().__init__(owner, handle, port, start, close)
        # What has left the ring waits here, so that a receive which is cut short loses nothing.
        # Python looks for Ctrl-C at calls and loops, so none may come amid a change to these three.
        self._kept: list[Columns | Error] = []
        self._kept_errors = self._given = 0
        self._piece = min(max(_PIECE_BYTES // self.dtype.itemsize, 1), _PIECE_MESSAGES)
        self._thread = threading.get_ident()

    @property
    def _kept_messages(self) -> int:
        return self._handle.moved - self._given

    def _fetch(self, most: int, ns: int) -> bool:
        """Moves outputs from the ring into memory, and says whether there were any."""
        before = len(self._kept)
        error = _core.receive(self._handle, self._layout, self._kept, min(most, self._piece), ns)
        # Other errors come again, but a refusal stands in the place of one message.
        if error is not None and (error.errno == errno.ENOSPC or not self._kept_errors):
            self._kept += [error]
            self._kept_errors += 1
        return len(self._kept) > before

    def _pop(self, most: int, taken: list[Batch]) -> Batch:
        """The batch goes into `taken` too, for _put_back()."""
        parts, count = [], 0
        for part in self._kept:
            if count >= most or isinstance(part, Error):
                break
            parts.append(part)
            count += len(part[0])
        if not self._kept:
            raise Timeout(errno.ETIMEDOUT, "no output came in time")
        if not parts:
            self._kept_errors -= 1
            raise self._kept.pop(0)  # type: ignore[misc]
        used, rest = len(parts), []
        if count > most:
            last, extra, count = Batch(*parts[-1]), count - most, most
            parts[-1], rest = last[:-extra]._columns(), [last[-extra:]._columns()]
        batch = Batch(*(map(_join, zip(*parts, strict=True)) if used > 1 else parts[0]))
        self._kept[:used] = rest
        self._given += count
        taken += [batch]
        return batch

    def _put_back(self, taken: list[Batch]) -> None:
        """Keeps a batch that Ctrl-C has stopped on its way to the program."""
        for batch in taken:
            with self._lock:
                self._kept[:0], self._given = [batch._columns()], self._given - len(batch)

    def _receiving(
        self, count: int | None, taken: list[Batch]
    ) -> tuple[Attempt[Batch], Attempt[Batch]]:
        """An attempt to get them all, and one that takes what there is."""
        if count is not None and (count := whole_number(count, "<i8", "a count")) < 1:
            raise ValueError(f"a count is 1 or more, not {count}")
        least, most = count or 1, count or self._piece
        self._thread = threading.get_ident()

        def take_all(ns: int) -> Batch:
            while (kept := self._kept_messages) < least and not self._kept_errors:
                if not self._fetch(most - kept, ns):
                    raise Timeout(errno.ETIMEDOUT, "no output came in time")
                ns = 0
            return self._pop(most, taken)

        return self._alone(take_all), self._alone(lambda _: self._pop(most, taken))

    def recv(self, count: int | None = None, timeout: float | None = None) -> Batch:
        """Waits for `count` outputs, or without it for at least one.

        It returns fewer if the timeout passes or the stream ends. With none, it raises Timeout or
        EndOfStream.
        """
        taken: list[Batch] = []
        take_all, take_some = self._receiving(count, taken)
        try:
            try:
                return wait(take_all, timeout, self._start)
            except Timeout:
                pass
            return take_some(0)
        except BaseException:
            self._put_back(taken)
            raise

    async def recv_async(self, count: int | None = None, timeout: float | None = None) -> Batch:
        taken: list[Batch] = []
        take_all, take_some = self._receiving(count, taken)
        try:
            try:
                return await wait_async(take_all, self.fileno, timeout, self._start)
            except Timeout:
                pass
            return take_some(0)
        except BaseException:
            self._put_back(taken)
            raise

    def __iter__(self) -> Iterator[Batch]:
        try:
            while True:
                yield self.recv()
        except EndOfStream:
            return

    async def __aiter__(self) -> AsyncIterator[Batch]:
        try:
            while True:
                yield await self.recv_async()
        except EndOfStream:
            return

    def fileno(self) -> int:
        """After a timeout of 0 has passed, this turns readable when there may be an output."""
        return self._descriptor(lib.rk_receiver_fd)

    def _is_this_threads(self) -> bool:
        return self._thread == threading.get_ident() and self._handle.is_open

    def _make_room(self) -> bool:
        """Empties the ring into memory, if the thread that would read it is the one that waits."""
        with suppress(Timeout, Closed):  # another thread reads it, or has closed it
            return self._is_this_threads() and self._alone(partial(self._fetch, self._piece))(0)
        return False
