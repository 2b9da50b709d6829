import numpy as np
import pytest

from mrgpu.core.samples import RETINA
from mrgpu.datasets.records import Record
from mrgpu.model.store import load_model
from mrgpu.retina.frame import read_view
from mrgpu.training.patches import PatchSampler
from mrgpu.training.sheets import make_sheet
from mrgpu.training.workbench import Options, Workbench
from mrgpu_kernels.runtime.cpu import CpuBackend

torch = pytest.importorskip("torch")
network = pytest.importorskip("mrgpu.training.network")


def test_screening_computes_what_training_does():
    image = np.random.default_rng(0).standard_normal((3, 64, 96), np.float32)
    fresh = network.new_network(0)
    fresh(torch.from_numpy(image)[None])  # gives batch normalization something to fold in
    for net in (fresh, network.reopen(load_model().network)):
        output = CpuBackend(1).load_network(net.export())(image).output
        expected = net.eval()(torch.from_numpy(image)[None])[0].detach().numpy()
        np.testing.assert_allclose(output, expected, rtol=1e-3, atol=1e-3)


@pytest.fixture(scope="module")
def sampler(tmp_path_factory):
    bench = Workbench(Options(tmp_path_factory.mktemp("cache"), device="cpu"))
    record = Record(RETINA, "", "", {"hemorrhage": None})
    return PatchSampler([make_sheet(bench, record, lambda: read_view(RETINA))], 64)


def test_heads_without_a_label_carry_no_weight(sampler):
    _, targets, weights = sampler.batch(4, np.random.default_rng(0))
    assert weights[..., 0].any()
    assert not weights[..., 1:].any() and not targets.any()


def test_an_interrupted_run_resumes_to_the_same_weights(sampler, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "_SAVE_EVERY", 2)

    class Failing:
        calls = 0

        def batch(self, *arguments):
            self.calls += 1
            if self.calls == 4:
                raise KeyboardInterrupt
            return sampler.batch(*arguments)

    def train(source, name):
        lesson = network.Lesson(network.new_network(0), source, 5, 1e-2, tmp_path / name)
        network.train_together([lesson], Options(tmp_path, device="cpu", threads=1))
        return lesson.net.export().weights["in2"]

    with pytest.raises(KeyboardInterrupt):
        train(Failing(), "cut.pt")
    np.testing.assert_array_equal(train(Failing(), "cut.pt"), train(sampler, "whole.pt"))
