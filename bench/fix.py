"""Times the programs bench/fix_* with and without `whywait --fix --no-record`. Needs a GPU."""

import argparse
import statistics
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
LOOPS = "twelve", "six", "four", "one", "wait", "upload", "free"


def compiled(name: str, folder: Path) -> str:
    source, program = HERE / f"{name}.cu", folder / name
    if not program.exists():
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["nvcc", "-O2", "-arch=native", source, "-o", program], check=True)
    return str(program.resolve())


def measure(command: list[str]) -> tuple[str, float]:
    """Each program prints its result and the milliseconds that its loop took."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    printed = dict(line.split() for line in done.stdout.splitlines())
    return printed["result"], float(printed["ms"])


def spread(runs: list[tuple[str, float]]) -> str:
    times = [ms for _, ms in runs]
    return f"{statistics.median(times):.4g} ({min(times):.4g} to {max(times):.4g})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whywait", default=str(HERE.parent / "build/whywait"))
    parser.add_argument("--programs", type=Path, default=HERE.parent / "build/bench")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    thrust, launch, loops = (
        compiled(f"fix_{name}", args.programs) for name in ("thrust", "launch", "loops")
    )
    commands = {
        "Thrust, par_nosync": [thrust, "nosync"],
        "Thrust, default policy": [thrust],
        "CuPy, pool off": [sys.executable, str(HERE / "fix_cupy.py")],
        "eager JAX": [sys.executable, str(HERE / "fix_jax.py")],
        "added to 1,000 launches": [launch],
        **{f"loop: {name}": [loops, name] for name in LOOPS},
    }
    print(f"{'ms, median (range)':24}{'plain':28}{'--fix':28}results")
    for name, command in commands.items():
        plain, fixed = [], []
        for _ in range(args.rounds):
            plain.append(measure(command))
            fixed.append(measure([args.whywait, "run", "--fix", "--no-record", "--", *command]))
        verdict = "same" if len({result for result, _ in plain + fixed}) == 1 else "DIFFERENT"
        print(f"{name:24}{spread(plain):28}{spread(fixed):28}{verdict}", flush=True)


if __name__ == "__main__":
    main()
