"""Sources and sinks. They last until they are closed or their runtime is, even if dropped."""

from typing import Any

from ._api import lib, query
from ._core import Handle, invoke
from ._waiting import Start, wait_for


class _Stream:
    _kind: str

    def __init__(self, owner: object, handle: Handle, start: Start) -> None:
        self._owner, self._handle, self._start = owner, handle, start

    def wait(self, timeout: float | None = None) -> None:
        """Waits until it has ended, and raises its error if it had one."""
        function = getattr(lib, f"rk_{self._kind}_wait")
        wait_for(function, self._handle, timeout=timeout, start=self._start)

    def stats(self) -> Any:
        """The fields of rk_stream_stats."""
        return query("rk_stream_stats", getattr(lib, f"rk_get_{self._kind}_stats"), self._handle)

    def close(self) -> None:
        self._handle.close()


class Source(_Stream):
    """Feeds an actor from a file, pipe or socket."""

    _kind = "source"

    def stop(self) -> None:
        """Makes it queue the whole records that it has read, and end."""
        invoke(lib.rk_source_stop, self._handle)


class Sink(_Stream):
    """Writes an actor's outputs to a file, pipe or socket."""

    _kind = "sink"
