"""Serves the page on the loopback interface, to whoever has the token."""

import secrets
import socket
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from spanvote.adjudicate.session import Queue, Session
from spanvote.errors import InputError, SpanvoteError
from spanvote.io.decisions import Decision
from spanvote.report.assets import asset, render_page

_HOST = "127.0.0.1"
_MOST_BYTES = 50_000_000
_SCRIPTS = "editor.js", "view.js", "page.js"
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "strict-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

Endpoint = Callable[[Request], Awaitable[Response]]


class _Body(Queue):
    key: str = ""
    decision: Decision | None = None
    everywhere: bool = False
    step: str | None = None


def make_app(session: Session, token: str, port: int) -> Starlette:
    hosts = {f"{_HOST}:{port}", f"localhost:{port}"}

    def guarded(endpoint: Endpoint) -> Endpoint:
        async def answer(request: Request) -> Response:
            host, given = request.headers.get("host"), request.query_params.get("token", "")
            is_ours = host in hosts and request.headers.get("origin") in (None, f"http://{host}")
            response: Response = PlainTextResponse("Open the address that spanvote printed.", 403)
            if is_ours and secrets.compare_digest(given.encode(errors="replace"), token.encode()):
                response = await endpoint(request)
            response.headers.update(_HEADERS)
            return response

        return answer

    async def page(_: Request) -> Response:
        schema = session.snapshot.dataset.schema
        facts = {"schema": schema, "file": session.log.path.name}
        script = asset("drawing.js") + "".join(asset(own, __package__) for own in _SCRIPTS)
        style = asset("drawing.css") + asset("page.css", __package__)
        return HTMLResponse(render_page(asset("page.html", __package__), script, style, **facts))

    def decide(body: _Body) -> Any:
        if body.decision is None:
            raise InputError("The decision is missing.")
        step = session.decide(body.key, body.decision, body.everywhere)
        return session.next(body) | {"step": step}

    actions: dict[str, Callable[[_Body], Any]] = {
        "next": session.next,
        "progress": session.progress,
        "decide": decide,
        "undo": lambda body: session.undo(body.step, body),
        "document": lambda body: {"place": session.current().document(body.key)},
        "export": lambda _: session.current().merged(),
    }

    async def act(request: Request) -> Response:
        if (action := actions.get(request.path_params["action"])) is None:
            return PlainTextResponse("There is no such action.", 404)
        content = bytearray()
        async for part in request.stream():
            content += part
            if len(content) > _MOST_BYTES:
                return PlainTextResponse("The request is too large.", 413)
        try:
            result = await run_in_threadpool(action, msgspec.json.decode(content, type=_Body))
        except (SpanvoteError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            return PlainTextResponse(str(error), 400)
        except OSError as error:
            return PlainTextResponse(f"Cannot write the decisions: {error.strerror}.", 507)
        encoded = result if isinstance(result, bytes) else msgspec.json.encode(result)
        return Response(encoded, media_type="application/json")

    routes = Route("/", guarded(page)), Route("/{action}", guarded(act), methods=["POST"])
    return Starlette(routes=routes)


def listen(port: int) -> socket.socket:
    """0 takes any port that is free."""
    try:
        listener = socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on port {port}. Give another with --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(session: Session, listener: socket.socket, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C."""
    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    config = uvicorn.Config(
        make_app(session, token, port),
        log_level="error",
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=1,
    )
    announce(f"http://{_HOST}:{port}/?token={token}")
    uvicorn.Server(config).run([listener])
