import pytest

pytest.importorskip("psutil", reason="needs the bench extra")

from benchmarks.processes import run_python


def test_peak_memory_includes_a_workers():
    worker = "import time; held = b'x' * 200_000_000; time.sleep(0.6); print('done')"
    usage = run_python(
        "-c", f"import subprocess, sys; subprocess.run([sys.executable, '-c', {worker!r}])"
    )
    assert 0.2 < usage.gigabytes < 0.3
    assert usage.output == "done\n"


def test_a_failure_is_never_a_figure():
    with pytest.raises(RuntimeError, match="the cause"):
        run_python("-c", "raise SystemExit('the cause')")
