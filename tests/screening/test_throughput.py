import itertools
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from mrgpu.cli import main
from mrgpu.core.finding import Finding
from mrgpu.core.samples import RETINA
from mrgpu.errors import MrgpuError
from mrgpu.screening import throughput


@pytest.fixture
def clock(monkeypatch):
    """Time passes only when a test says so."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(throughput, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    return clock


def test_the_median_leaves_out_preparation_and_one_slow_run(clock):
    costs = itertools.chain([9], itertools.repeat(2))

    def spend(seconds):
        clock.now += seconds

    assert throughput.median_seconds(lambda: spend(next(costs)), 40, lambda: spend(5)) == 2


def test_both_ways_give_seconds_for_each_photograph_over_whole_rounds(clock):
    def one(cost):
        clock.now += cost

    def on_two_threads(costs):
        return (one(cost / 2) for cost in costs)

    speed = throughput.time_both_ways(one, on_two_threads, [1, 2, 6], threads=2, seconds=5)
    assert speed == throughput.Throughput(alone=3, in_batch=1.5)


class EvenOnly:
    calls = 0

    def analyze(self, path):
        self.calls += 1
        return Finding(str(path), "ungradable" if int(path.name) % 2 else "ok", "odd")


def test_the_sample_is_spread_out_and_gradable():
    sample = throughput.gradable_sample(EvenOnly(), [Path(str(n)) for n in range(100)], 4)
    assert [path.name for path in sample] == ["0", "50", "26", "76"]


def test_a_large_folder_of_other_pictures_is_refused_after_a_few():
    screener = EvenOnly()
    with pytest.raises(MrgpuError, match=r"no gradable photograph.*odd"):
        throughput.gradable_sample(screener, [Path("1")] * 10_000, 4)
    assert screener.calls <= 20


def test_the_command_times_only_what_it_can_grade(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(RETINA, tmp_path / "Banda.jpg")
    Image.new("RGB", (600, 600)).save(tmp_path / "black.png")
    (tmp_path / "notes.txt").write_text("not a photograph")
    assert main(["benchmark", str(tmp_path), "--seconds=1", "--threads=1", "--device=cpu"]) == 0
    printed = capsys.readouterr().out
    assert "Photographs    1 of 2" in printed
    assert "a second, or 50,000 in" in printed
    (file,) = tmp_path.glob("mrgpu-benchmark-*.json")
    found = json.loads(text := file.read_text())
    assert f"{found['photographs_per_second']:.2f} a second" in printed
    assert list(found["photographs_by_device"]) == ["cpu"]
    assert found["sample"] == [{"megapixels": 2.0, "megabytes": 0.3}]
    assert "Banda" not in text and tmp_path.name not in text
    assert main(["benchmark", f"--out={file}"]) == 2


@pytest.mark.parametrize(("name", "cause"), [("", "no photographs"), ("gone", "no such file")])
def test_the_command_says_why_it_has_nothing_to_time(tmp_path, capsys, name, cause):
    assert main(["benchmark", str(tmp_path / name), "--device=cpu"]) == 2
    assert cause in capsys.readouterr().err
