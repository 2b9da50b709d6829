import mrgpu
from mrgpu.training import workbench


def test_the_cache_gives_nothing_that_other_code_made(tmp_path, monkeypatch):
    source = tmp_path / "package" / "signs" / "scoring.py"
    source.parent.mkdir(parents=True)
    monkeypatch.setattr(mrgpu, "__path__", [str(tmp_path / "package")])
    monkeypatch.setattr(workbench, "code_digest", workbench.code_digest.__wrapped__)
    bench = workbench.Workbench(workbench.Options(tmp_path / "cache", device="cpu"))
    source.write_text("POWER = 10")
    assert [bench.cached("score", lambda n=n: n) for n in (1, 2)] == [1, 1]
    source.write_text("POWER = 8")
    assert bench.cached("score", lambda: 3) == 3
