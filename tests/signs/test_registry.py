"""A fourth sign is one module, one row in the table of signs, and its grade."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_a_toy_sign_with_no_outlines_reaches_the_tables_and_the_report(tmp_path):
    # In its own process, because the tables' columns are made once from the table of signs.
    done = subprocess.run(
        [sys.executable, "-m", "tests.signs.toy_sign", tmp_path],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
