"""Actors in a persistent CUDA kernel, or on SIMD workers. Handlers are C, and messages are arrays.

docs/python.md is the manual. Timeouts are in seconds, and event times in nanoseconds.
"""

from ._actor import Actor
from ._api import lib as _lib
from ._attach import RemoteActor, attach
from ._compile import compile
from ._endpoints import Batch, Receiver, Sender
from ._errors import Closed, CompileError, EndOfStream, Error, HandlerError, NotFound, Timeout
from ._module import ActorType, Module, load
from ._runtime import Runtime
from ._snapshot import Snapshot
from ._streams import Sink, Source

__version__: str = _lib.rk_version().decode()

__all__ = [
    "Actor",
    "ActorType",
    "Batch",
    "Closed",
    "CompileError",
    "EndOfStream",
    "Error",
    "HandlerError",
    "Module",
    "NotFound",
    "Receiver",
    "RemoteActor",
    "Runtime",
    "Sender",
    "Sink",
    "Snapshot",
    "Source",
    "Timeout",
    "attach",
    "compile",
    "load",
]
