"""The command on the demo's photograph, with tiny references and no repeats."""

import numpy as np
import pytest

pytest.importorskip("faiss", reason="needs the bench extra")

from benchmarks.__main__ import main
from benchmarks.reference import reference_features
from benchmarks.results import Result, Run, load_run, save_run
from mrgpu.core.samples import RETINA
from mrgpu.retina.splats.features import FEATURE_COUNT
from mrgpu.signs.hemorrhage.detector import HemorrhageDetector


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The run is compared with a saved one that it cannot match."""
    folder = tmp_path_factory.mktemp("benchmarks")
    save_run(Run("", "", {}, {"stages": [Result("Markers", 1e-9)]}), folder / "saved.json")
    tiny = "--rows 6000 --queries 100 --files 3 --frames 4 --seconds 0 --threads 1 --device cpu"
    sections = "--sections whole vote archive joining stages signs"
    places = [f"--cache={folder}", f"--out={folder}", f"--compare={folder / 'saved.json'}"]
    assert main([*tiny.split(), *sections.split(), *places]) == 1
    return folder


@pytest.fixture(scope="module")
def run(folder):
    return load_run(folder / "results.json")


def test_the_table_and_the_plot_are_written(folder, run):
    text = (folder / "results.md").read_text(encoding="utf-8")
    assert run.hardware in text
    assert all(result.name in text for results in run.sections.values() for result in results)
    assert (folder / "throughput.png").read_bytes().startswith(b"\x89PNG")


def test_the_whole_and_its_hot_stages_have_baselines(run):
    assert all(result.library for result in run.sections["whole"])
    compared = {r.name for r in run.sections["stages"] if r.library and r.floor}
    assert compared >= {"Gradients", "Markers", "Watershed", "Features"}


def test_the_command_is_timed_on_files_that_all_need_screening(run):
    timed = [result for result in run.sections["archive"] if result.library]
    assert len(timed) == 2
    assert all(result.conditions.endswith("3 gradable") for result in timed)


def test_joining_is_timed_at_three_sizes_and_says_how_many_were_joined(run):
    joined = [result.conditions.split("; ")[1] for result in run.sections["joining"]]
    assert joined == ["1 joined", "2 joined", "4 joined"]


def test_the_vote_equals_the_exact_peers_on_real_features(run):
    exact = [result for result in run.sections["vote"] if "exact peer" in result.name]
    assert len(exact) == 2
    assert all(result.conditions.count("100.00%") >= 2 for result in exact)


def test_every_stage_of_a_sign_is_timed(run):
    names = {result.name for result in run.sections["signs"]}
    assert names >= {f"Hemorrhage: {stage}" for stage in HemorrhageDetector.stages}
    assert names >= {"Whitening: default", "Discoloration: default"}


def test_the_reference_is_cached_and_holds_no_repeated_copy(folder):
    features = reference_features(None, [RETINA], 6000, folder, threads=1)  # No backend is needed.
    assert features.shape == (6000, FEATURE_COUNT)
    assert len(np.unique(features, axis=0)) == 6000
