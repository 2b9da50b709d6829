"""The review server. It answers only this computer's browser, and only with the token.

It serves no file by name: every page and picture is made from the run, by an eye's key.
"""

import hmac
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Lock

from flask import Flask, Response, abort, redirect, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server
from werkzeug.wrappers import Response as Answer

from mrgpu.archive.reader import Graded, open_run
from mrgpu.errors import MrgpuError
from mrgpu.review.decisions import Unreviewed
from mrgpu.review.desk import Desk, Served
from mrgpu.review.files import MALFORMED, MAX_BYTES, parse_decisions
from mrgpu.review.queue import Queue, after

HOST = "127.0.0.1"

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_EYE = "The run has no such eye now. Your decisions are kept: go back to the list of eyes."
_NO_PICTURE = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100"><text x="50" y="50" fill="#fff" '
    'font-size="4" text-anchor="middle">Not shown: it does not look like a retina</text></svg>'
)


def make_review_server(
    folder: Callable[[], Path], grader: str, blind: bool, on_save: Callable[[], None]
) -> tuple[BaseWSGIServer, str]:
    """A server on a free port, not yet running, and its address.

    `folder` says where the run is now. `on_save` hears of each saved decision.
    """
    token = secrets.token_urlsafe(24)
    app = make_app(folder, Served(grader, blind, f"?token={token}"), on_save)
    server = make_server(HOST, 0, app, threaded=True)
    _guard(app, token, server.server_port)
    return server, f"http://{HOST}:{server.server_port}/?token={token}"


def make_app(folder: Callable[[], Path], served: Served, on_save: Callable[[], None]) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_BYTES
    queue, saving = Queue(served.grader, served.blind), Lock()

    @contextmanager
    def open_desk() -> Iterator[Desk]:
        if (settling := "settle" in request.args) and served.blind:
            abort(403, "A blind grader cannot settle disagreements.")
        with open_run(folder(), unfinished_ok=True, reviews=Unreviewed()) as run:
            yield Desk(run, replace(served, settling=settling))

    def find(desk: Desk, key: str) -> Graded:
        return desk.run.eye(key) or abort(404, _NO_EYE)

    @app.get("/")
    def queue_page() -> bytes:
        with open_desk() as desk:
            return desk.queue_page(queue.places(desk.run, desk.decisions))

    @app.get("/disagreements")
    def disagreements_page() -> bytes:
        if served.blind:
            abort(403, "A blind grader cannot see other graders' work.")
        with open_desk() as desk:
            return desk.disagreements_page(queue.places(desk.run, desk.decisions))

    @app.get("/next")
    def next_eye() -> Answer:
        with open_desk() as desk:
            places, settling = queue.places(desk.run, desk.decisions), desk.served.settling
        for eye, standing in after(places, request.args.get("after", "")):
            if (
                standing.is_unsettled
                if settling
                else standing.state_of(served.grader) != "finished"
            ):
                return redirect(f"/report/{eye.key}.html{served.query}" + "&settle" * settling)
        return redirect("/" + "disagreements" * settling + served.query)

    @app.get("/report/<key>.html")
    def eye_page(key: str) -> bytes:
        with open_desk() as desk:
            return desk.eye_page(find(desk, key))

    @app.post("/report/<key>.html")
    def save(key: str) -> tuple[str, int]:
        with open_desk() as desk, saving:
            try:
                desk.save(parse_decisions(request.get_json()), desk.run.eye(key))
            except MALFORMED as error:
                abort(400, f"The decision was refused: {error}.")
        on_save()
        return "", 204

    @app.get("/report/<key>/<name>.jpg")
    def picture(key: str, name: str) -> Response:
        with open_desk() as desk:
            jpeg = desk.picture(find(desk, key), name, "corners" in request.args)
        return Response(jpeg or _NO_PICTURE, mimetype="image/jpeg" if jpeg else "image/svg+xml")

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(MrgpuError)
    @app.errorhandler(OSError)
    def failed(error: Exception) -> Response:
        return Response(str(error).encode(errors="replace"), 503, mimetype="text/plain")

    return app


def _guard(app: Flask, token: str, port: int) -> None:
    """Other sites in the same browser can send requests here, also under a name of their own."""
    hosts = {f"{HOST}:{port}", f"localhost:{port}"}

    @app.before_request
    def check() -> None:
        host = request.headers.get("Host")
        if host not in hosts or request.origin not in (None, f"http://{host}"):
            abort(403, "This server answers only its own pages.")
        if not hmac.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "Open the whole address that `mrgpu review` printed.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
