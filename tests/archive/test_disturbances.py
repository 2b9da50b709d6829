"""However a run is disturbed, finishing it gives the tables of an undisturbed one."""

import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from mrgpu.archive.cluster import cluster_pool
from mrgpu.archive.ledger import LEDGER
from mrgpu.archive.local import local_pool, share_out
from mrgpu.archive.pool import run_all
from mrgpu.errors import LedgerError, MrgpuError
from tests.archive.stand_in import (
    RECORD,
    InProcess,
    Whereabouts,
    by_name,
    screen,
    tables,
    write_files,
)

posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and limits")
ROOT = Path(__file__).parents[2]
COUNT = 60


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    texts = {f"{number:02}.jpg": f"slow {number}" for number in range(COUNT)}
    return write_files(tmp_path_factory.mktemp("slow"), {**texts, "empty.jpg": ""})


@pytest.fixture(scope="module")
def undisturbed(slow, tmp_path_factory):
    screen(slow, out := tmp_path_factory.mktemp("undisturbed"))
    return tables(out)


@contextmanager
def running(module, *arguments, **options):
    """In a group of its own, all of which ends with the block."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


def a_run(*arguments, **options):
    return running("tests.archive.stand_in", *arguments, stderr=subprocess.PIPE, **options)


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def finished(out):
    uri = f"{(out / LEDGER).as_uri()}?mode=ro"
    with suppress(sqlite3.OperationalError), closing(sqlite3.connect(uri, uri=True)) as database:
        return database.execute("SELECT count(*) FROM findings").fetchone()[0]
    return 0


@posix
def test_kill_9_at_random_moments(slow, undisturbed, out):
    rng = random.Random(0)
    for least in (0, 1, COUNT // 2, COUNT):
        with a_run(slow, out) as process:
            wait_until(lambda least=least: out.exists() and finished(out) >= least)
            time.sleep(rng.uniform(0, 0.9 if 0 < least < COUNT else 0.1))
            process.kill()
            process.communicate(timeout=300)  # Its workers hold this pipe until they too have gone.
        assert tables(out).items() <= undisturbed.items()
    assert screen(slow, out).screened <= 1
    assert tables(out) == undisturbed


@posix
def test_a_second_run_is_refused_and_ctrl_c_loses_nothing(slow, undisturbed, out):
    with a_run(slow, out, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as run:
        wait_until(lambda: finished(out))
        with pytest.raises(LedgerError, match="another mrgpu run"):
            screen(slow, out)
        os.killpg(run.pid, signal.SIGINT)
        assert (run.communicate(timeout=300)[1], run.returncode) == (b"", 130)
    done = finished(out)
    assert screen(slow, out).screened == COUNT + 1 - done
    assert tables(out) == undisturbed


@posix
def test_a_disk_that_fills_while_screening(slow, undisturbed, out):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with a_run(slow, out, preexec_fn=limit) as process:
        message = process.communicate(timeout=300)[1]
    assert b"If the disk is full" in message and b"Traceback" not in message
    assert 0 < screen(slow, out).screened < COUNT
    assert tables(out) == undisturbed


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_disk_that_fills_while_writing_leaves_the_earlier_tables(folder, out, tmp_path):
    screen(folder, out)
    earlier = tables(out)
    write_files(folder, {"new.jpg": "new"})
    (out / "eyes.csv.part").symlink_to("/dev/full")
    with pytest.raises(OSError, match="No space left"):
        screen(folder, out)
    assert tables(out) == earlier and not list(out.glob("*.part"))
    assert screen(folder, out).screened == 0
    screen(folder, tmp_path / "fresh")
    assert tables(out) == tables(tmp_path / "fresh")


def test_a_crash_costs_only_the_file_that_causes_it(folder, out, tmp_path):
    texts = {"0.jpg": "slow", "1.jpg": "crash", "2.jpg": "slow too", "x.jpg": "crash-once marker"}
    with local_pool(["cpu"], 2) as pool:
        summary = screen(write_files(folder, texts), out, pool)
    assert summary.counts == {"ok": 7, "error": 1}
    assert "crashed its worker" in by_name(out)["1.jpg"]["reason"]
    (folder / "1.jpg").unlink()
    screen(folder, out)
    screen(folder, tmp_path / "fresh")
    assert tables(out) == tables(tmp_path / "fresh")


def test_workers_that_always_die_end_the_run():
    def die(_):
        raise InProcess.death

    with InProcess() as pool, pytest.raises(MrgpuError, match="keep dying"):
        list(run_all(pool, die, range(1000)))


def test_only_a_few_items_are_taken_ahead():
    items = iter(range(1000))
    with InProcess() as pool:
        next(run_all(pool, str, items))
    assert next(items) == 2


@pytest.mark.parametrize(
    ("devices", "threads", "shares"),
    [
        (["cpu"], 1, [("cpu", 1)]),
        (["cpu"], 10, [("cpu", 4), ("cpu", 3), ("cpu", 3)]),
        (["cuda:0", "cuda:1"], 15, [("cuda:0", 8), ("cuda:1", 7)]),
        (["cuda:1"], 12, [("cuda:1", 12)]),
        (["cuda:0", "cuda:1"], 1, [("cuda:0", 1)]),
    ],
)
def test_all_threads_and_gpus_are_shared_out(devices, threads, shares):
    assert share_out(devices, threads) == shares


def test_each_gpu_has_a_process_that_knows_it():
    with local_pool(["cuda:0", "cuda:1"], 2) as pool:
        places = {place for _, place in run_all(pool, Whereabouts(None, "auto", RECORD), range(4))}
    assert sorted(device for device, _ in places) == ["cuda:0", "cuda:1"]
    assert len({process for _, process in places} - {os.getpid()}) == 2


@posix
def test_a_dask_cluster_that_loses_workers(slow, undisturbed, out, tmp_path):
    distributed = pytest.importorskip("distributed")

    # Without these, Dask listens everywhere, and names an outside host to learn its own address.
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", file := tmp_path / "scheduler.json"]
    worker = ["worker", *local, "--nthreads", 1, "--local-directory", tmp_path]
    settings = {"env": {**os.environ, "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0"}}
    with (
        running("dask", "scheduler", *local, "--port", 0, **settings) as scheduler,
        running("dask", *worker),
        running("dask", *worker) as doomed,
    ):
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        with distributed.Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
            address = client.scheduler.address
            assert all(
                each.startswith("tcp://127.0.0.1:") for each in (address, *client.nthreads())
            )
        with a_run(slow, out, address) as process:
            wait_until(lambda: finished(out))
            os.killpg(doomed.pid, signal.SIGKILL)
            process.communicate(timeout=300)
        assert tables(out) == undisturbed

        poisoned = write_files(tmp_path / "poisoned", {"a.jpg": "crash", "b.jpg": "b"})
        with cluster_pool(address) as pool:
            assert screen(poisoned, tmp_path / "second", pool).counts == {"ok": 1, "error": 1}
        assert "crashed its worker" in by_name(tmp_path / "second")["a.jpg"]["reason"]
        with running("dask", *worker), a_run(slow, lost := tmp_path / "third", address) as process:
            wait_until(lambda: finished(lost))
            os.killpg(scheduler.pid, signal.SIGKILL)
            message = process.communicate(timeout=300)[1]
        assert b"scheduler was lost" in message and b"Traceback" not in message
        for call in (pool.threads, lambda: pool.submit(abs, 1)):  # Its client is now closed.
            with pytest.raises(MrgpuError, match="scheduler was lost"):
                call()
