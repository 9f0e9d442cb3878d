"""The program's own memory, for rk_buffer(): NumPy arrays, and anything that has DLPack."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._api import struct_type

# DLDeviceType: kDLCPU and kDLCUDAHost; kDLCUDA and kDLCUDAManaged.
_ON_HOST, _ON_DEVICE = (1, 3), (2, 13)


class _Tensor(ctypes.Structure):
    """DLTensor, which a capsule named "dltensor" starts with. DLPack has frozen its layout."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )

    def is_contiguous(self) -> bool:
        step = 1
        for axis in reversed(range(self.ndim if self.strides else 0)):
            if self.shape[axis] > 1 and self.strides[axis] != step:
                return False
            step *= self.shape[axis]
        return True


_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _locate(memory: Any, device: int, where: str) -> tuple[str, int, Any]:
    """The field of rk_buffer_binding that it is for, its address, and what keeps that valid."""
    if isinstance(memory, np.ndarray):  # DLPack has no structured dtypes
        if not memory.flags.carray or memory.dtype.hasobject or not memory.dtype.isnative:
            raise ValueError(f"{where} must be contiguous, writable and in native byte order")
        return "host", memory.ctypes.data, memory
    if not hasattr(memory, "__dlpack__"):
        raise TypeError(f"{where} is a {type(memory).__name__}, which has no __dlpack__")
    # The capsule is never marked as used, so it frees the tensor when it is dropped itself.
    capsule = memory.__dlpack__()
    tensor = _open_capsule(capsule, b"dltensor").contents
    if not tensor.is_contiguous():
        raise ValueError(f"{where} must be contiguous")
    if tensor.device_type in _ON_HOST:
        return "host", tensor.data + tensor.byte_offset, (capsule, memory)
    if tensor.device_type not in _ON_DEVICE or tensor.device_id != device:
        raise ValueError(f"{where} is neither on the host nor on the runtime's GPU, cuda:{device}")
    return "device", tensor.data + tensor.byte_offset, (capsule, memory)


def bind(buffers: Sequence[Any], device: int) -> tuple[Any, list[Any]]:
    """An array of rk_buffer_binding, and the objects that must outlive the runtime."""
    if not isinstance(buffers, list):
        raise TypeError("buffers is a list of arrays, or of pairs of a device and a host array")
    bindings, owners = (struct_type("rk_buffer_binding") * len(buffers))(), []
    for index, (binding, buffer) in enumerate(zip(bindings, buffers, strict=True)):
        for memory in buffer if isinstance(buffer, tuple) else (buffer,):
            side, address, owner = _locate(memory, device, f"buffer {index}")
            if getattr(binding, side):
                raise ValueError(f"buffer {index} has two arrays on the {side}")
            setattr(binding, side, address)
            owners.append(owner)
    return bindings, owners
