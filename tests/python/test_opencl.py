"""Modules from rk.compile on an OpenCL device."""

from pathlib import Path

import numpy as np
import pytest

import rk

SOURCE = """#include <rk/actor.h>
#if RK_ON_OPENCL
#include "on_opencl.h"
#else
enum { STEP = 0 };
#endif
RK_LANE_ACTOR(add, rk_none, rk_none, int, int) { *out = *in + STEP + MORE; return 1; }
RK_MODULE(adding, add);
"""


@pytest.fixture
def header(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.delenv("RK_BACKEND", raising=False)
    monkeypatch.setenv("RK_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("RK_CUDA", "OFF")
    (tmp_path / "actors.c").write_text(SOURCE)
    return tmp_path / "on_opencl.h"


def add(header: Path, backend: str, gpu: bool | None = None) -> list[int]:
    module = rk.compile(header.with_name("actors.c"), gpu=gpu, flags=["-O1", "-DMORE=100"])
    with rk.Runtime(module, backend=backend) as runtime:
        runtime.start()
        return list(runtime.spawn("add").map(np.arange(3, dtype=np.int32)))


def test_a_module_runs_on_opencl_once_its_source_suits_it(header: Path) -> None:
    header.write_text("#include <unistd.h>\n")
    assert add(header, "simd") == [100, 101, 102]
    with pytest.raises(rk.Error, match="unistd.h"):
        add(header, "opencl")
    header.write_text("enum { STEP = 10 };\n")  # which the host's compile does not read
    assert add(header, "opencl") == [110, 111, 112]


def test_gpu_false_leaves_the_source_out(header: Path) -> None:
    header.write_text("enum { STEP = 10 };\n")
    with pytest.raises(rk.Error, match="no OpenCL source"):
        add(header, "opencl", gpu=False)
