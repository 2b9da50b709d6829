"""The exact vote beside every peer, and what its index costs to build."""

import bisect
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.peers import InvertedFile
from benchmarks.processes import run_python
from benchmarks.reference import Table, draw_labels
from benchmarks.results import Result
from benchmarks.workload import SHARES, Workload
from mrgpu.knn import KnnVote
from mrgpu.model.parts import NEIGHBORS

_ENOUGH_EQUAL = 0.99
_BUILD = """
import sys, time, numpy, mrgpu
problem, vote = numpy.load(sys.argv[1]), mrgpu.KnnVote(device="cpu", threads=int(sys.argv[2]))
points, labels, start = problem["points"], problem["labels"], time.perf_counter()
vote.fit(points, labels)
print(time.perf_counter() - start)
"""


def measure(workload: Workload) -> Iterator[Result]:
    for rows in workload.rows:
        points = workload.reference(rows).features.astype(np.float32)
        inverted = None
        if (
            workload.approximate_peers
            and workload.backend.name == "cpu"
            and rows == min(workload.rows)
        ):
            with workload.library_threads():
                inverted = InvertedFile(points)
        for share in SHARES:
            labels = draw_labels(workload.features[:rows], share)
            name = f"{rows:,} rows, {share:.0%} positive"
            yield from _against_peers(workload, name, points, labels, inverted)
        yield from _building(workload, points, labels)


def _against_peers(
    workload: Workload,
    name: str,
    points: Table,
    labels: NDArray[Any],
    inverted: InvertedFile | None,
) -> Iterator[Result]:
    queries = workload.queries
    ours = KnnVote(NEIGHBORS, device=workload.device, threads=workload.threads).fit(points, labels)
    votes = np.rint(NEIGHBORS * ours.predict_proba(queries)[:, 1])
    seconds = workload.timed(lambda: ours.predict_proba(queries))

    def equal(nearest: NDArray[Any]) -> float:
        return float(np.mean((labels[nearest].sum(axis=1) == votes) & (nearest >= 0).all(axis=1)))

    fastest, *others = workload.peers(len(points))
    conditions = f"{len(queries):,} queries; {equal(fastest.nearest):.2%} equal votes" + "".join(
        f"; {peer.name} {peer.seconds:.3g} s, {equal(peer.nearest):.2%}" for peer in others
    )
    floor = workload.limits.floor(0, 3 * queries.size * NEIGHBORS)
    yield Result(
        f"{name}, beside the fastest exact peer",
        seconds,
        f"{fastest.name}; {conditions}",
        fastest.seconds,
        floor,
    )
    if inverted:
        with workload.library_threads():
            probes = _fewest_probes(lambda n: equal(inverted.search(n, queries)) >= _ENOUGH_EQUAL)
            search = partial(inverted.search, probes, queries)
            setting = f"{probes} of {inverted.cells} cells; {equal(search()):.2%} equal votes"
            yield Result(f"{name}, beside FAISS IVF", seconds, setting, workload.timed(search))


def _fewest_probes(is_enough: Callable[[int], bool]) -> int:
    most = next(2**power for power in itertools.count() if is_enough(2**power))
    return bisect.bisect_left(range(most), True, most // 2 + 1, key=is_enough)


def _building(workload: Workload, points: Table, labels: NDArray[Any]) -> Iterator[Result]:
    problem = workload.scratch / "problem.npz"
    np.savez(problem, points=points, labels=labels)
    usage = run_python("-c", _BUILD, problem, workload.threads)
    name = f"{len(points):,} rows, building the index"
    yield Result(name, float(usage.output.split()[-1]), "`KnnVote.fit`")
    given = f"the whole process, with the {points.nbytes / 1e9:.2f} GB of rows that it was given"
    yield Result(f"{name}: peak memory", usage.gigabytes, given, unit="GB")
