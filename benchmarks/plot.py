"""The throughput plot."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.results import Run

_SIDES = (("mrgpu", "#1f6fb2", -0.2), ("2012 method from libraries", "#a0a0a0", 0.2))


def plot_throughput(run: Run, path: Path) -> None:
    """Photographs a second, for the results that time whole photographs in a batch, if any."""
    results = [result for part in run.sections.values() for result in part if result.plotted]
    if not results:
        return
    figure = Figure(figsize=(9, 1.4 + 0.5 * len(results)), layout="constrained")
    axes = figure.subplots()
    times = zip(*((result.value, result.library) for result in results), strict=True)
    for (label, color, shift), seconds in zip(_SIDES, times, strict=True):
        if rates := {row + shift: 1 / each for row, each in enumerate(seconds) if each}:
            bars = axes.barh(list(rates), list(rates.values()), 0.4, color=color, label=label)
            axes.bar_label(bars, fmt="%.3g", padding=3)
    axes.set_yticks(range(len(results)), [result.name for result in results])
    axes.set_xlabel("Photographs a second, from file to finding")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(run.hardware, fontsize="medium")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)
