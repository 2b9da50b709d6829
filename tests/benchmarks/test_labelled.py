from benchmarks.labelled import write_labelled
from mrgpu.core.samples import RETINA
from mrgpu.core.signs import SIGNS
from mrgpu.datasets.manifest import read_records


def test_one_photograph_gives_several_patients_with_every_sign_labelled(screener, tmp_path):
    manifest = write_labelled(screener.batch_pipeline, [RETINA], 2, tmp_path / "set")
    records = read_records(manifest, tmp_path, threads=1)
    assert len({record.patient for record in records}) == len({r.digest for r in records}) == 2
    assert all(set(record.masks) == set(SIGNS) for record in records)
    assert any(record.diseased for record in records)
