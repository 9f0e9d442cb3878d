"""What test_gpu.py runs under `rkctl sim`. It prints the runtime's state after a long map."""

import ctypes
import sys
from pathlib import Path

import numpy as np

import rk

cuda = ctypes.CDLL("libcuda.so.1")


class DeviceArray:
    """A NumPy array copied to the GPU. Its DLPack tensor is NumPy's, with another place."""

    def __init__(self, array, device=0):
        self.array, self.device, self.address = array, device, ctypes.c_uint64()
        context, size = ctypes.c_void_p(), ctypes.c_size_t(array.nbytes)
        assert not cuda.cuInit(0)
        assert not cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        assert not cuda.cuCtxSetCurrent(context)
        assert not cuda.cuMemAlloc_v2(ctypes.byref(self.address), size)
        assert not cuda.cuMemcpyHtoD_v2(self.address, array.ctypes, size)
        assert not cuda.cuCtxSynchronize()

    def __dlpack__(self):
        capsule = self.array.__dlpack__()
        read = ctypes.pythonapi.PyCapsule_GetPointer
        read.restype, read.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
        tensor = read(capsule, b"dltensor")
        ctypes.c_uint64.from_address(tensor).value = self.address.value
        (ctypes.c_int32 * 2).from_address(tensor + 8)[:] = [2, self.device]
        return capsule


module = rk.compile(Path(__file__).with_name("gpu_actors.c"), gpu=True, flags=["-O1"])
table = np.arange(256, dtype="f4")
on_device, elsewhere = DeviceArray(table), DeviceArray(table, device=1)
with rk.Runtime(module) as runtime:
    try:
        runtime.spawn("weigh", buffers=[elsewhere])
        sys.exit("an array of another GPU was accepted")
    except ValueError:
        pass
    # Without a fault there is no host array, so the answers can come only from the device's.
    buffer = (on_device, table) if "fault" in sys.argv else on_device
    weigh = runtime.spawn("weigh", buffers=[buffer], keys=64)
    runtime.start()
    assert weigh.stats().backend == "cuda"
    assert weigh.call(9, key=99, timeout=120) == 9
    numbers = (np.arange(3000) % 251).astype("u1")
    sums = weigh.map(numbers, keys=np.arange(3000) % 50, timeout=300)
    assert np.array_equal(sums, table[numbers].reshape(-1, 50).cumsum(axis=0).ravel())
    spread = runtime.spawn("weigh", buffers=[table], shards=2, device="simd")
    spread.move("simd,simd")
    assert spread.stats().device == "simd"
    print(weigh.stats().backend, *(event.kind for event in runtime.events()[:1]))
