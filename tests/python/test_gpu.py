"""GPU code from rk.compile, with DLPack buffers and a fault, on the simulated GPU."""

import subprocess
import sys
from pathlib import Path

import pytest

import rk


@pytest.mark.parametrize(
    ("fault", "said"), [([], "cuda"), (["--fault", "ecc@20000"], "simd fallback")]
)
def test_map_with_a_device_buffer(fault, said):
    rkctl = Path(rk.__file__).parent / "bin" / "rkctl"
    program = [sys.executable, Path(__file__).with_name("on_gpu.py"), *(["fault"] if fault else [])]
    done = subprocess.run([rkctl, "sim", *fault, *program], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, said), done.stderr
