import numpy as np
import pytest

from mrgpu.core.samples import RETINA
from mrgpu.datasets.records import Record
from mrgpu.model.architecture import DETAIL_HEADS, LIGHT, layers_for
from mrgpu.model.store import load_model
from mrgpu.retina.frame import read_view
from mrgpu.training.examples import make_example
from mrgpu.training.patches import PatchSampler
from mrgpu.training.workbench import Options, Workbench
from mrgpu_kernels.runtime.cpu import CpuBackend

torch = pytest.importorskip("torch")
network = pytest.importorskip("mrgpu.training.network")


def new_network():
    torch.manual_seed(0)
    return network.UNet(layers_for(DETAIL_HEADS), 3)


def test_screening_computes_what_training_does():
    image = np.random.default_rng(0).standard_normal((3, 64, 96), np.float32)
    fresh = new_network()
    fresh(torch.from_numpy(image)[None])  # gives batch normalization something to fold in
    for net in (fresh, network.reopen(load_model().segmenters[0].network)):
        output = CpuBackend(1).load_network(net.export())(image).output
        expected = net.eval()(torch.from_numpy(image)[None])[0].detach().numpy()
        np.testing.assert_allclose(output, expected, rtol=1e-3, atol=1e-3)


@pytest.fixture(scope="module")
def sampler(tmp_path_factory):
    bench = Workbench(Options(tmp_path_factory.mktemp("cache"), device="cpu"))
    record = Record(RETINA, "", "", {"hemorrhage": None})
    return PatchSampler(
        [make_example(bench, LIGHT, record, lambda: read_view(RETINA))],
        LIGHT,
        load_model().segmenters[0],
        64,
    )


def test_heads_without_a_label_carry_no_weight(sampler):
    _, targets, weights = map(
        np.stack, zip(*map(sampler, np.random.default_rng(0).spawn(4)), strict=True)
    )
    assert weights[..., 0].any()
    assert not weights[..., 1:].any() and not targets.any()


def test_an_interrupted_run_resumes_to_the_same_weights(sampler, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "_SAVE_EVERY", 2)

    class Failing:
        calls = 0

        def __call__(self, *arguments):
            self.calls += 1
            if self.calls == 7:
                raise KeyboardInterrupt
            return sampler(*arguments)

    def train(source, name):
        schedule = network.Schedule("test", 5, 1e-2, batch=2)
        run = network.TrainingRun(new_network(), DETAIL_HEADS, source, schedule, tmp_path / name)
        network.train_together([run], Options(tmp_path, device="cpu", threads=1))
        return run.net.export().weights["in2"]

    with pytest.raises(KeyboardInterrupt):
        train(Failing(), "cut.pt")
    np.testing.assert_array_equal(train(Failing(), "cut.pt"), train(sampler, "whole.pt"))
