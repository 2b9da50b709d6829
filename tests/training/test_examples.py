import numpy as np
import pytest
from PIL import Image

from mrgpu.core.samples import RETINA
from mrgpu.datasets.records import Record
from mrgpu.model.architecture import LIGHT
from mrgpu.retina.frame import read_view
from mrgpu.training.examples import make_example
from mrgpu.training.workbench import Options, Workbench


@pytest.mark.parametrize(
    ("more", "simulated", "expected"),
    [
        ({}, False, ["marked", "marked"]),
        ({"patchy_whitening": None}, False, ["marked", "unknown"]),
        ({}, True, ["unknown", "marked"]),
    ],
)
def test_no_whitening_head_learns_the_others_lesion_as_healthy(tmp_path, more, simulated, expected):
    view = read_view(RETINA)
    mask = np.zeros(view.frame.shape, bool)
    mask[600:800, 600:800] = True
    Image.fromarray(mask).save(tmp_path / "mask.png")
    record = Record(
        RETINA, "", "", {"whitening": tmp_path / "mask.png", **more}, simulated=simulated
    )
    labels = (
        make_example(Workbench(Options(tmp_path, device="cpu")), LIGHT, record, lambda: view)
        .open()
        .labels
    )

    def taught(label, point):
        x, y = view.frame.to_working(np.array(point)).astype(int) // 2
        if label.known is not None and not label.known[y, x]:
            return "unknown"
        return "marked" if label.mask is not None and label.mask[y, x] else "healthy"

    heads = [labels["whitening"], labels["patchy_whitening"]]
    assert [taught(label, (700, 700)) for label in heads] == expected
    assert [taught(label, (400, 700)) for label in heads] == ["healthy", "healthy"]
