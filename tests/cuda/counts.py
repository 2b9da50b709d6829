"""Counts what screening asks of a GPU, without one: python -m tests.cuda.counts [PHOTOGRAPH...]"""

import argparse
import time
from collections import Counter

import cv2

from mrgpu.core.samples import RETINA
from mrgpu.model.store import load_model
from mrgpu.screening.pipeline import Pipeline, Settings
from mrgpu.screening.screener import analyze
from tests.cuda.compiler import ARCHITECTURES, compile_all
from tests.cuda.stand_in import EmulatedBackend


def count(pipeline, photograph):
    """The finding, and its cost as `screen` works by default, which keeps no maps.

    A first run uploads the tables that a pipeline keeps, and is not counted.
    """
    backend, gpu = pipeline.backend, pipeline.backend.gpu
    finding = analyze(pipeline, photograph)[0]
    for counter in (gpu.counts, backend.launches, backend.depths):
        counter.clear()
    gpu.peak = before = gpu.used
    backend.all_lanes, started = True, time.thread_time()
    analyze(pipeline, photograph, keep_maps=False)
    backend.all_lanes, counts = False, gpu.counts.copy()
    counts["host_seconds"] = time.thread_time() - started - counts.pop("emulating_seconds")
    counts["peak_bytes"] = gpu.peak - before
    return finding, counts


def deepest(backend, most=12):
    """Lines for the kernels with the most serial depth."""
    depths, launches = Counter(), Counter()
    for source, depth in backend.depths.items():
        depths[source.name] += depth
        launches[source.name] += backend.launches[source]
    return [f"    {name}: {n:,} in {launches[name]}" for name, n in depths.most_common(most)]


def main(photographs, model):
    cv2.setNumThreads(1)
    backend, sources = EmulatedBackend(), set()
    for method in ("default", "2012"):
        pipeline = Pipeline(backend, model, Settings(method))
        for photograph in photographs:
            counts = count(pipeline, photograph)[1]
            sources |= set(backend.launches)
            print(f"{photograph}, method {method}")
            print(*(f"  {name}: {round(n, 3):,}" for name, n in sorted(counts.items())), sep="\n")
            print("  serial depth, and launches, of the deepest:", *deepest(backend), sep="\n")
    for architecture in ARCHITECTURES:
        usages = compile_all(sources, architecture)
        registers = sorted((usage.registers, source.name) for source, usage in usages.items())
        print(
            f"sm_{architecture}: {len(usages)} kernels; registers: median "
            f"{registers[len(usages) // 2][0]}, most {registers[-1]}; "
            f"local bytes: {sum(usage.local_bytes for usage in usages.values())}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photographs", nargs="*", default=[RETINA])
    parser.add_argument("--model")
    options = parser.parse_args()
    main(options.photographs, load_model(options.model))
