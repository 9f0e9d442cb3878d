"""Times one chunk through rk-vad's model in PyTorch, as a CUDA graph, from host memory and back.

The weights are seeded, as they are in `rk-bench gpu-vad`. Exits with 77 without PyTorch or a GPU.
"""

import copy
import sys
import time
from collections.abc import Callable

SKIPPED = 77
CHUNK, CONTEXT, BINS, UNITS = 512, 64, 129, 128
WARM_UP, TRIPS = 200, 3000

try:
    import torch
    from torch import nn
except ImportError:
    print("PyTorch is not installed.")
    sys.exit(SKIPPED)


class Vad(nn.Module):  # type: ignore[misc]
    """Keeps the state of one stream in place, so that a graph can replay a step."""

    def __init__(self) -> None:
        super().__init__()
        self.stft_conv = nn.Conv1d(1, 2 * BINS, 256, stride=128, bias=False)
        self.conv1 = nn.Conv1d(BINS, 128, 3, padding=1)
        self.conv2 = nn.Conv1d(128, 64, 3, stride=2, padding=1)
        self.conv3 = nn.Conv1d(64, 64, 3, stride=2, padding=1)
        self.conv4 = nn.Conv1d(64, 128, 3, padding=1)
        self.lstm_cell = nn.LSTMCell(128, UNITS)
        self.final_conv = nn.Conv1d(UNITS, 1, 1)
        for name, size in (("context", CONTEXT), ("hidden", UNITS), ("cell", UNITS)):
            self.register_buffer(name, torch.zeros(1, size), persistent=False)
        # With PyTorch's own scale the result hardly depends on the sound, so any would pass.
        for weight in self.parameters():
            if weight.dim() > 1:
                nn.init.kaiming_uniform_(weight)

    def forward(self, chunk: torch.Tensor) -> torch.Tensor:
        sound = nn.functional.pad(torch.cat((self.context, chunk), 1), (0, 64), mode="reflect")
        self.context.copy_(chunk[:, -CONTEXT:])
        spectrum = self.stft_conv(sound.unsqueeze(1))
        x = torch.hypot(spectrum[:, :BINS], spectrum[:, BINS:])
        for conv in (self.conv1, self.conv2, self.conv3, self.conv4):
            x = conv(x).relu_()
        hidden, cell = self.lstm_cell(x.squeeze(2), (self.hidden, self.cell))
        self.hidden.copy_(hidden)
        self.cell.copy_(cell)
        return self.final_conv(hidden.relu().unsqueeze(2)).sigmoid_().view(1)


def capture(model: Vad, chunk: torch.Tensor, result: torch.Tensor) -> Callable[[], None]:
    """Returns a function that runs one step, with both copies in the graph, and waits for it.

    The graph holds only the addresses of the arguments' tensors, so the caller keeps them alive.
    """
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    graph = torch.cuda.CUDAGraph()

    def step() -> None:
        result.copy_(model(chunk.to("cuda", non_blocking=True)), non_blocking=True)

    def replay() -> None:
        graph.replay()
        torch.cuda.current_stream().synchronize()

    with torch.cuda.stream(stream):
        for _ in range(3):  # cuDNN and cuBLAS set themselves up, which they may not in a capture
            step()
    stream.synchronize()
    with torch.cuda.graph(graph):
        step()
    for state in model.buffers():
        state.zero_()
    return replay


def time_trips(
    step: Callable[[], None], chunk: torch.Tensor, result: torch.Tensor, twin: Vad
) -> None:
    """Prints the times, once `twin` on the CPU has confirmed every result."""
    chunks = torch.rand(WARM_UP + TRIPS, 1, CHUNK) - 0.5
    into, out_of = chunk.numpy(), result.numpy()
    times, got = [], []
    for samples in chunks.numpy():
        began = time.perf_counter_ns()
        into[:] = samples
        step()
        got.append(float(out_of[0]))
        times.append(time.perf_counter_ns() - began)
    for number, probability in enumerate(got):
        if not abs(probability - twin(chunks[number]).item()) <= 1e-4:
            sys.exit(f"The result of chunk {number} is wrong.")
    times = sorted(times[WARM_UP:])
    print(f"  p50 {times[TRIPS // 2]} ns  p99 {times[TRIPS * 99 // 100]} ns")


def main() -> None:
    if not torch.cuda.is_available():
        print("PyTorch finds no GPU.")
        sys.exit(SKIPPED)
    torch.manual_seed(1)
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False  # rk computes in full float32 too
    twin = Vad()
    chunk, result = torch.zeros(1, CHUNK).pin_memory(), torch.zeros(1).pin_memory()
    print(f"PyTorch {torch.__version__}, a CUDA graph on {torch.cuda.get_device_name()}")
    model = copy.deepcopy(twin).cuda()
    time_trips(capture(model, chunk, result), chunk, result, twin)


if __name__ == "__main__":
    main()
