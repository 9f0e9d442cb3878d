import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import rk

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def module():
    return rk.compile(HERE / "actors.c", gpu=False, flags=["-O1"])


@pytest.fixture
def runtime(module):
    with rk.Runtime(module, backend="simd") as runtime:
        runtime.start()
        yield runtime


@pytest.fixture
def script(module):
    """Runs Python in a process of its own, with `module` loaded, and gives what it prints."""

    def run(text):
        start = "import os, sys, threading, time, numpy as np, rk\n"
        start += f"module = rk.load({str(module.path)!r})\n"
        command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c"]
        done = subprocess.run(
            [*command, start + textwrap.dedent(text)], capture_output=True, text=True, timeout=60
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run
