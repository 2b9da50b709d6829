"""Verifies the CUDA path on a GPU: parity tests, compute-sanitizer, then the benchmarks."""

import argparse
import subprocess
import sys
from pathlib import Path

from mrgpu import Screener
from mrgpu.core.samples import RETINA
from mrgpu.errors import DeviceError
from mrgpu.screening.gpus import find_gpus
from mrgpu.screening.parity import SCORE_TOLERANCE

SCORES = ("mr_score", "hemorrhage_score", "whitening_score", "discoloration_score")


def compare(on_cpu, on_gpu):
    """Whether findings agree. Prints each one's largest gap, and any result that flipped."""
    agree = True
    for cpu, gpu in zip(on_cpu, on_gpu, strict=True):
        if (cpu.status, gpu.status) != ("ok", "ok"):
            print(f"{cpu.path}: {cpu.status} on the CPU, {gpu.status} on the GPU")
            agree &= cpu.status == gpu.status != "error"
            continue
        gaps = [abs(getattr(cpu, score) - getattr(gpu, score)) for score in SCORES]
        flipped = f"; {cpu.result} became {gpu.result}" if cpu.result != gpu.result else ""
        print(f"{cpu.path}: scores differ by up to {max(gaps):.2g}{flipped}")
        agree &= all(gap <= SCORE_TOLERANCE for gap in gaps)
    return agree


def succeeds(*command):
    try:
        return subprocess.run(command, cwd=Path(__file__).parents[2]).returncode == 0
    except FileNotFoundError as error:
        print(error)
        return False


def photographs_agree(photographs):
    try:
        return compare(*(Screener(device=d).analyze_many(photographs) for d in ("cpu", "cuda")))
    except DeviceError as error:
        print(error)
        return False


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m tests.cuda.verify", description=__doc__)
    parser.add_argument(
        "photographs", nargs="*", type=Path, default=[RETINA], help="a dozen will do"
    )
    parser.add_argument("--out", type=Path, required=True, help="for the benchmarks' results")
    arguments = parser.parse_args(argv)
    try:
        find_gpus()
    except DeviceError as error:
        parser.error(f"this needs a GPU: {error}")
    photographs, out = [path.resolve() for path in arguments.photographs], arguments.out.resolve()
    python = sys.executable, "-m"
    doctor = *python, "mrgpu", "doctor"
    sanitizer = "compute-sanitizer", "--error-exitcode=1"
    outcomes = {
        "kernels against their oracles": succeeds(*python, "pytest", "-q", "-k", "real_gpu"),
        "agreement check": succeeds(*doctor),
        "photographs, several at a time": photographs_agree(photographs),
        "memcheck": succeeds(*sanitizer, "--tool=memcheck", *doctor),
        "synccheck": succeeds(*sanitizer, "--tool=synccheck", *doctor),
        "racecheck": succeeds(*sanitizer, "--tool=racecheck", *doctor),
        "benchmarks": succeeds(*python, "benchmarks", *photographs, "--device=cuda", "--out", out),
    }
    for step, passed in outcomes.items():
        print(f"{'passed' if passed else 'FAILED'}: {step}")
    return int(not all(outcomes.values()))


if __name__ == "__main__":
    sys.exit(main())
