import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from mrgpu.archive.ledger import LEDGER, open_ledger
from mrgpu.archive.reader import open_run
from mrgpu.errors import LedgerError, MrgpuError
from tests.archive.stand_in import columns, screen, screen_manifest, write_files

pytestmark = pytest.mark.usefixtures("registrations")
LINES = ("a.jpg,1,L,day 1", "b.jpg,1,L,day 1", "c.jpg,1,L,day 2", "d.jpg,,,")


def test_every_way_to_an_eye_agrees_with_the_tables(folder, out):
    screen_manifest(folder, out, *LINES)
    before = {path: path.read_bytes() for path in out.iterdir() if path.is_file()}
    with open_run(out) as run, ThreadPoolExecutor(4) as threads:
        eyes = list(run.eyes())
        assert [(e.eye.patient, e.eye.visit, e.eye.result) for e in eyes] == columns(
            out, "eyes", "patient", "visit", "result"
        )
        assert list(threads.map(run.eye, [each.key for each in eyes] * 5)) == eyes * 5
        assert [each.key for each in eyes] == [each.entries[0].eye_key() for each in eyes]
        assert list(run.patients()) == [eyes[:1], run.patient("1")]
        assert [(s.key, s.result, len(s.paths)) for s in run.index()] == [
            (each.key, each.eye.result, len(each.entries)) for each in eyes
        ]
        (comparison,) = run.comparisons(run.patient("1"))
        assert (comparison.change.reason, comparison.earlier) == ("", eyes[1].entries)
        assert (run.eye("' OR 1 --"), run.patient(""), run.patient("\udc80")) == (None, [], [])
    assert {path: path.read_bytes() for path in out.iterdir() if path.is_file()} == before


def test_reviews_are_applied_and_the_model_is_still_heard(folder, out):
    class Doubter:
        def apply(self, eye, entries):
            return replace(eye, result="ungradable")

    screen(folder, out)
    with open_run(out, reviews=Doubter()) as run:
        graded = next(run.eyes())
    assert graded.eye.result == "ungradable" != graded.unreviewed.result


def test_fetching_an_eye_does_not_grow_with_the_run(tmp_path):
    def steps(count):
        folder = write_files(tmp_path / f"{count}", {f"{n}.jpg": "blurred" for n in range(count)})
        screen(folder, out := tmp_path / f"out{count}", pattern="{patient}")
        done = []
        with open_run(out) as run:
            run.ledger.database.set_progress_handler(lambda: done.append(1), 1)
            assert run.eye(run.patient("7")[0].key)
        return len(done)

    assert steps(300) < 1.2 * steps(30)


def test_a_reader_neither_blocks_a_resumed_run_nor_sees_half_of_it(folder, out):
    screen(folder, out)
    with open_run(out, unfinished_ok=True) as run:
        first, generation = next(halfway := run.eyes()), run.generation
        with pytest.raises(MrgpuError, match="unplugged"):
            screen(write_files(folder, {"a.jpg": "retaken", "e.jpg": "stop"}), out)
        assert (run.eye(first.key), run.generation, run.is_finished) == (first, generation, False)
        with pytest.raises(LedgerError, match="unfinished"), open_run(out):
            pass
        screen(write_files(folder, {"e.jpg": "e"}), out)
        assert len(run.index()) == 5 and run.generation > generation
        with pytest.raises(LedgerError, match="changed while"):
            list(halfway)


def test_a_run_that_is_locked_for_writing_can_be_read(folder, out):
    screen(folder, out)
    with open_ledger(out), open_run(out) as run:
        assert len(list(run.entries())) == 4


def test_eyes_that_are_not_in_the_tables_yet_are_listed_all_the_same(folder, out):
    screen(folder, out)
    with open_run(out) as run:
        whole = run.index()
        with closing(sqlite3.connect(out / LEDGER)) as database, database:
            database.execute("DELETE FROM summaries")
        assert run.index() == whole
