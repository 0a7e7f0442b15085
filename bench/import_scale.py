"""Times `whywait report` on a generated PyTorch trace, and on one a tenth of its size.

The trace is a training loop with Python stacks, laid out as PyTorch lays it out. Each step launches
a kernel per layer and then reads a loss back, so that there is something to diagnose.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from timing import compare

LAYERS, LAYER_US, KERNEL_US, STEP_US = 50, 20, 30, 2000
EPOCH_US = 1_712_195_495_000_000
HOST, GPU = '"pid": 4515, "tid": 4515', '"pid": 0, "tid": 7'
KERNEL = "void at::native::vectorized_elementwise_kernel<4, at::native::Functor{}<float> >(int)"
SHAPE = '"registers per thread": 32, "shared memory": 0, "grid": [2048, 1, 1], "block": [128, 1, 1]'


def event(category: str, name: str, place: str, start_us: int, length_us: int, args: str) -> str:
    return (
        f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", {place},\n'
        f'    "ts": {start_us}.125, "dur": {length_us}.250,\n'
        f'    "args": {{\n      {args}\n    }}\n  }},\n'
    )


def python(name: str, start_us: int, length_us: int, serial: int) -> str:
    return event("python_function", name, HOST, start_us, length_us, f'"Python id": {serial}')


def operator(name: str, start_us: int, length_us: int, serial: int) -> str:
    args = f'"External id": {serial}, "Input Dims": [[64, 4096], []], "Input type": ["float", ""]'
    return event("cpu_op", name, HOST, start_us, length_us, args)


def call(name: str, start_us: int, length_us: int, serial: int) -> str:
    args = f'"External id": {serial}, "correlation": {serial}'
    flow = f'"ph": "s", "id": {serial}, {HOST}, "ts": {start_us}.125, "cat": "ac2g", "name": "ac2g"'
    return (
        event("cuda_runtime", name, HOST, start_us, length_us, args) + f"  {{\n    {flow}\n  }},\n"
    )


def work(category: str, name: str, start_us: int, length_us: int, serial: int, more: str) -> str:
    args = f'"device": 0, "context": 1, "stream": 7, "correlation": {serial}, {more}'
    return event(category, name, GPU, start_us, length_us, args)


def step(number: int) -> Iterator[str]:
    start, serial = EPOCH_US + number * STEP_US, number * (LAYERS + 3) + 1
    yield python("train.py(20): step", start, STEP_US - 10, serial)
    for layer in range(LAYERS):
        now, serial = start + 2 + layer * LAYER_US, serial + 1
        yield python(f"model.py({10 + layer}): forward", now, 16, serial)
        yield operator("aten::mul", now + 1, 12, serial)
        yield call("cudaLaunchKernel", now + 3, 5, serial)
        running = start + 15 + layer * KERNEL_US
        yield work("kernel", KERNEL.format(layer), running, KERNEL_US - 1, serial, SHAPE)
    now, done = start + 5 + LAYERS * LAYER_US, start + 15 + LAYERS * KERNEL_US
    yield operator("aten::item", now, done + 10 - now, serial + 1)
    yield call("cudaMemcpyAsync", now + 2, 5, serial + 1)
    yield work("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", done, 2, serial + 1, '"bytes": 4')
    yield call("cudaStreamSynchronize", now + 10, done - now - 5, serial + 2)


def generate(path: Path, least_bytes: float) -> Path:
    with path.open("w") as out:
        written = out.write('{\n  "schemaVersion": 1,\n  "traceEvents": [\n')
        steps = 0
        while written < least_bytes:
            written += out.write("".join(step(steps)))
            steps += 1
        out.write('  {"name": "Record Window End", "ph": "i"}\n  ]\n}\n')
    return path


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--whywait", type=Path, default=Path("build/whywait"))
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        commands = {}
        for size in (args.gigabytes / 10, args.gigabytes):
            trace = generate(Path(folder, f"{size:g}.json"), size * 1e9)
            commands[f"whywait report, {size:g} GB"] = [args.whywait.resolve(), "report", trace]
        small, large = compare(commands, args.rounds)
    print(
        f"ten times the input takes {large.wall_s / small.wall_s:.1f} times as long by the clock "
        f"and {large.cpu_s / small.cpu_s:.1f} by CPU time"
    )


if __name__ == "__main__":
    main()
