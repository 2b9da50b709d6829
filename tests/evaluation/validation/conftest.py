import json

import pytest

from mrgpu.cli import main


@pytest.fixture
def evaluate(tmp_path, capsys):
    """Runs the command on lines of labels. Gives metrics.json, or the message of a refusal."""

    def run(results, lines=None, *options):
        out = tmp_path / f"scored{len(list(tmp_path.glob('scored*')))}"
        labels = []
        if lines:
            (tmp_path / "labels.csv").write_text("\n".join(lines), encoding="utf-8")
            labels = [tmp_path / "labels.csv"]
        arguments = ["evaluate", *labels, "--results", results, "--out", out, *options]
        if main(list(map(str, arguments))):
            assert not out.exists()
            return capsys.readouterr().err
        run.out = out
        return json.loads((out / "metrics.json").read_text())

    return run
