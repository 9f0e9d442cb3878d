"""Times call() beside ONNX Runtime, and map() beside bursts in C. Run it as tools/dev python-bench.

The contenders take turns, and each figure is the median of its rounds. Every answer is checked.
"""

import ctypes
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

import rk

Array = NDArray[Any]
Contender = Callable[[], Any]

ROUNDS, CALLS, MAPPED = 15, 10_000, 100_000
BURSTS = (32, 128, 512)


def onnx_session(weights: dict[str, Array], threads: int) -> Any:
    make = onnx.helper
    nodes = [
        make.make_node("Gemm", ["x", "fc1.weight", "fc1.bias"], ["sums"], transB=1),
        make.make_node("Relu", ["sums"], ["hidden"]),
        make.make_node("Gemm", ["hidden", "fc2.weight", "fc2.bias"], ["y"], transB=1),
    ]
    x = make.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 64])
    y = make.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [1, 10])
    tensors = [onnx.numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = make.make_graph(nodes, "mlp", [x], [y], tensors)
    model = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 17)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )


def contest(contenders: dict[str, Contender], expected: Array) -> dict[str, float]:
    """The nanoseconds that each takes for one message."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, run in contenders.items():
            began = time.perf_counter_ns()
            answers = run()
            times[name].append((time.perf_counter_ns() - began) / len(expected))
            values = np.asarray(answers).view(np.float32).reshape(expected.shape)
            if not np.allclose(values, expected, atol=1e-4):
                raise SystemExit(f"{name} gave a wrong answer")
            values[:] = 0  # the next round may reuse the array
    return {name: statistics.median(each) for name, each in times.items()}


def report(title: str, times: dict[str, float], ours: str) -> None:
    print(title)
    for name, ns in times.items():
        print(f"  {name:<34}{ns:9.1f} ns{1e3 / ns:9.2f} M/s")
    best = min(ns for name, ns in times.items() if name != ours)
    ratio = times[ours] / best
    print(f"  {ours} takes {ratio:.2f} times the best peer's time, at {1 / ratio:.2f} of its rate")


def time_calls(actor: rk.Actor, weights: dict[str, Array], x: Array, expected: Array) -> None:
    rows = list(x[:, None])

    def with_onnx(session: Any) -> list[Any]:
        return [session.run(["y"], {"x": row})[0] for row in rows]

    contenders: dict[str, Contender] = {
        "call": lambda: [actor.call(row) for row in rows],
        "ONNX Runtime's run, one thread": partial(with_onnx, onnx_session(weights, 1)),
        "ONNX Runtime's run, its default": partial(with_onnx, onnx_session(weights, 0)),
    }
    report("64-128-10 network, one message at a time", contest(contenders, expected), "call")


def time_maps(title: str, spawn: Callable[[], rk.Actor], x: Array, expected: Array) -> None:
    ours, theirs = spawn(), spawn()
    sender, receiver = theirs.sender(), theirs.receiver()
    library = ctypes.CDLL(str(Path(rk.__file__).parent / "lib" / "libpython-bursts.so"))
    library.pass_in_bursts.argtypes = [ctypes.c_size_t] * 7
    outputs = np.zeros_like(expected)

    def in_c(most: int) -> Array:
        handles = sender._handle.pointer, receiver._handle.pointer
        arrays = x.ctypes.data, x[0].nbytes, outputs.ctypes.data
        if status := library.pass_in_bursts(*handles, *arrays, len(x), most):
            raise SystemExit(f"the bursts in C failed with code {status}")
        return outputs

    contenders: dict[str, Contender] = {"map": lambda: ours.map(x)}
    contenders |= {f"C, in bursts of {most}": partial(in_c, most) for most in BURSTS}
    report(f"{title}, {len(x):,} messages", contest(contenders, expected), "map")


def main() -> None:
    random = np.random.default_rng(1)
    shapes: dict[str, tuple[int, ...]] = {
        "fc1.weight": (128, 64),
        "fc1.bias": (128,),
        "fc2.weight": (10, 128),
        "fc2.bias": (10,),
    }
    weights = {
        name: random.standard_normal(shape, np.float32) / 8 for name, shape in shapes.items()
    }
    x = random.standard_normal((MAPPED, 64), np.float32)
    hidden = np.maximum(x @ weights["fc1.weight"].T + weights["fc1.bias"], 0)
    y = hidden @ weights["fc2.weight"].T + weights["fc2.bias"]
    small = random.standard_normal((4 * MAPPED, 8), np.float32)

    module = rk.compile(Path(__file__).parent / "actors.c", gpu=False)
    with rk.Runtime(module, backend="simd", workers=1) as runtime:
        runtime.start()
        print(f"rk {rk.__version__} on one {runtime.stats().isa} worker, ", end="")
        print(f"ONNX Runtime {onnxruntime.__version__}, NumPy {np.__version__}")
        network = partial(runtime.spawn, "mlp", params=weights)
        time_calls(network(), weights, x[:CALLS], y[:CALLS])
        time_maps("64-128-10 network", network, x, y)
        time_maps("32 bytes, doubled", partial(runtime.spawn, "twice"), small, 2 * small)


if __name__ == "__main__":
    main()
