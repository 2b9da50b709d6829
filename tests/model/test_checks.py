from dataclasses import replace

import numpy as np
import pytest

from mrgpu.errors import ModelError
from mrgpu.model.store import load_model, save_model
from tests.model.test_store import FORMAT_1


def with_last_layer(model, change, channels=None):
    first, *others = model.segmenters
    *body, last = first.network.layers
    network = replace(
        first.network,
        layers=(*body, replace(last, channels=channels or last.channels)),
        weights={**first.network.weights, last.name: change(first.network.weights[last.name])},
        biases={**first.network.biases, last.name: first.network.biases[last.name][:channels]},
    )
    return replace(model, segmenters=(replace(first, network=network), *others))


def with_reference(model, **changes):
    parts = {name: change(getattr(model.reference, name)) for name, change in changes.items()}
    return replace(model, reference=replace(model.reference, **parts))


def with_scoring(model, **changes):
    scoring = replace(model.scorings["hemorrhage/default"], **changes)
    return replace(model, scorings={**model.scorings, "hemorrhage/default": scoring})


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda m: with_last_layer(m, lambda w: w * np.nan), "not finite"),
        (lambda m: with_last_layer(m, lambda w: w[:5], 5), "5 channels"),
        (lambda m: with_last_layer(m, lambda w: w[:, :1]), "has arrays of"),
        (lambda m: with_reference(m, labels=lambda a: a[:200]), "200 labels"),
        (lambda m: with_reference(m, labels=np.zeros_like), "needs labels"),
        (lambda m: with_reference(m, features=lambda a: a[:, :40]), "labels for features"),
        (lambda m: with_reference(m, spread=np.zeros_like), "scaling"),
        (lambda m: with_scoring(m, half=float("inf")), "not finite"),
        (lambda m: with_scoring(m, powers={"roundness": 1}), "invalid scores"),
        (lambda m: with_scoring(m, powers={"vote": 1}), "no vote"),
        (lambda m: replace(m, segmenters=m.segmenters[1:]), "no network has the head"),
        (lambda m: replace(m, rules={}), "default"),
    ],
)
def test_a_model_whose_parts_do_not_fit_is_refused(tmp_path, damage, message):
    save_model(damage(load_model(FORMAT_1)), tmp_path / "model.npz")
    with pytest.raises(ModelError, match=message):
        load_model(tmp_path / "model.npz")
