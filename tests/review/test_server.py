"""The review server, as its pages use it."""

import json
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from mrgpu.archive.ledger import open_ledger
from mrgpu.cli import main
from mrgpu.core.identity import Identity
from mrgpu.review.decision import CONVERTER
from mrgpu.review.store import Store
from tests.report.cases import photograph, read_table, said, screened


def ask(address, path="/", body=None, query=None, **headers):
    """The status and the text of the answer."""
    parts = urlsplit(address)
    connection = HTTPConnection(parts.hostname, parts.port, timeout=60)
    target = f"{path}?{parts.query if query is None else query}"
    headers["Content-Type"] = "application/json"
    connection.request("GET" if body is None else "POST", target, body, headers)
    answer = connection.getresponse()
    text = answer.getheader("Location") or answer.read().decode("latin-1")
    connection.close()
    return answer.status, text


def page_of(entries):
    return f"/report/{entries[0].eye_key()}.html"


def post(address, entries, *decisions, **headers):
    body = json.dumps(CONVERTER.unstructure(list(decisions)))
    return ask(address, page_of(entries), body, **headers)[0]


def data_of(text):
    return json.loads(re.search(r'<script id="data".*?>(.*?)</script>', text, re.DOTALL)[1])


def test_it_answers_only_with_its_token_host_and_origin(study, serve, out):
    address, eye = serve(), study["B"]
    port, picture = urlsplit(address).port, page_of(eye).replace(".html", "/photograph-0.jpg")
    assert address.startswith("http://127.0.0.1:")
    for path in ("/", "/disagreements", page_of(eye), picture):
        assert ask(address, path)[0] == 200
        for query in ("", "token=", "token=wrong", "token=%C3%A9"):
            assert ask(address, path, query=query)[0] == 403
        assert ask(address, path, Host=f"other.invalid:{port}")[0] == 403
    for origin in ("null", "http://other.invalid", f"http://127.0.0.1:{port + 1}"):
        assert post(address, eye, said(eye, 0, "rejected"), Origin=origin) == 403
    assert not Store(out).counts()
    assert post(address, eye, said(eye, 0, "rejected"), Origin=f"http://127.0.0.1:{port}") == 204
    for path in (
        "/eyes.csv",
        "/ledger.sqlite",
        "/../a.jpg",
        "/report/..%2Findex.html",
        "/static/x",
    ):
        assert ask(address, path)[0] == 404


def test_impossible_decisions_are_refused_whole(study, serve, out):
    address, eye = serve(), study["B"]
    for wrong in (
        said(eye, "fovea", outline=((5, 5),)),
        said(eye, "fovea", outline=((float("inf"), 5),)),
        said(eye, "diameter", outline=((5, 5), (5, 5))),
        said(eye, "grade hemorrhages", "many"),
        said(eye, "grade drusen", "none"),
        said(eye, "drawn 1", "accepted", kind="hemorrhage"),
    ):
        assert post(address, eye, said(eye, 0, "rejected"), wrong) == 400
    for body in ("", "{}x", "[1]", '[{"subject": 5}]', "null"):
        assert ask(address, page_of(eye), body)[0] == 400
    assert not Store(out).counts()


def test_a_blind_grader_is_sent_nothing_of_the_model_or_of_others(study, serve, out, tmp_path):
    """The pages are the same, byte for byte, whatever the model found and others decided."""
    address, paths = serve("Bo", blind=True), ["/", "/next", *map(page_of, study.values())]
    before = [ask(address, path) for path in paths]
    assert before[1][1].startswith(page_of(study["A"]))  # though B is the suspicious one
    assert ask(address, "/disagreements")[0] == 403
    assert ask(address + "&settle", page_of(study["B"]))[0] == 403

    out.rename(tmp_path / "earlier")
    (a,), (b,), (c,) = study.values()
    swapped = [
        replace(x, finding=replace(y.finding, path=x.file.name)) for x, y in ((a, b), (b, a))
    ]
    screened(out, [*swapped, c])
    assert (
        post(serve("Ann"), swapped, said(swapped[:1], 0, "accepted"), said(swapped[:1], "finished"))
        == 204
    )
    assert [ask(address, path) for path in paths] == before


def test_two_graders_and_many_tabs_lose_nothing_while_the_run_is_locked(study, serve, out):
    eye, servers = study["B"], {name: serve(name) for name in ("Ann", "Bo")}
    jobs = [(address, index) for address in servers.values() for index in range(4)]
    with open_ledger(out), ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda job: post(job[0], eye, said(eye, job[1], "rejected")), jobs)
        assert set(answers) == {204}
    for name, address in servers.items():
        held = data_of(ask(address, page_of(eye))[1])["said"]
        assert [(each["grader"], each["answer"]) for each in held] == [(name, "rejected")] * 4


def test_the_queue_follows_a_resumed_run(study, serve, out, tmp_path):
    address, eye = serve(), study["B"]

    def states():
        data = data_of(ask(address)[1])
        rows = (dict(zip(data["fields"], row, strict=True)) for row in data["rows"])
        return [(row["name"], row["state"], row["left"]) for row in rows]

    assert states() == [("B", "not_started", 4), ("A", "not_started", 0)]
    post(address, eye, said(eye, 0, "accepted"))
    assert states()[0] == ("B", "in_progress", 3)
    post(address, eye, said(eye, "finished"))
    assert ask(address, "/next")[1].startswith(page_of(study["A"]))
    new = photograph(tmp_path / "d.jpg", Identity("D", "left"), mr_score=0.0)
    screened(out, [*(each for (each,) in study.values()), new])
    assert states() == [("B", "finished", 0), ("A", "not_started", 0), ("D", "not_started", 0)]
    assert [row["reviewed"] for row in read_table(out / "eyes.csv")] == ["no", "yes", "no", "no"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_the_command_survives_a_renamed_folder_and_being_killed(study, out):
    def start(folder):
        command = [sys.executable, "-m", "mrgpu", "review", folder, "--grader=Ann", "--no-browser"]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    eye = study["B"]
    with start(out) as server:
        try:
            address = server.stdout.readline().strip()
            assert post(address, eye, said(eye, 3, "rejected")) == 204
            moved = out.rename(out.with_name("renamed"))
            assert post(address, eye, said(eye, "grade papilledema", "present")) == 204
        finally:
            server.kill()
    with start(moved) as server:
        server.stdout.readline()
        server.send_signal(signal.SIGTERM)
        assert server.wait() == 0
    row = read_table(moved / "eyes.csv")[1]
    assert (row["signs"], row["papilledema"], row["reviewed"]) == (
        "hemorrhage",
        "present",
        "partly",
    )


def test_a_folder_without_a_run_is_refused(tmp_path, capsys):
    assert main(["review", str(tmp_path), "--no-browser"]) == 2
    assert "holds no results" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
