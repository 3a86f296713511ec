"""The routes."""

import asyncio
import base64
import dataclasses
import hashlib
import json
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any

import fastapi
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from framework.core.errors import UserError
from framework.core.version import VERSION
from framework.data import Example
from framework.inference.model import Model
from framework.pages.templates import source
from framework.serving.batcher import Answers, Batcher, Busy
from framework.serving.origins import OwnOrigin
from framework.serving.page import Page
from framework.serving.requests import Limits, Request, TooLarge, examples_of, search_of
from framework.serving.submissions import Submission, chosen_search, plainly, receive

_SMALL_BODY = 10_000  # A larger one is read in a thread, so that other requests are not held up.


class Predictions(BaseModel):
    """One for each input, in order, as `seqlab predict --json` gives them. A forecast has one for each step."""

    predictions: list[dict[str, Any]]


class Refusal(BaseModel):
    """What is wrong, in a sentence."""

    detail: str


_ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"model": Predictions},
    403: {"model": Refusal, "description": "The host or the origin is not this server's."},
    413: {"model": Refusal, "description": "The request is past a limit."},
    415: {"model": Refusal, "description": "The body is not declared as JSON."},
    422: {"model": Refusal, "description": "An input or an option is wrong."},
    503: {"model": Refusal, "description": "Too many requests are waiting."},
}
_BODY = {"requestBody": {"required": True, "content": {"application/json": {"schema": Request.model_json_schema()}}}}


def create_app(
    model: Model,
    limits: Limits,
    batch_size: int = 64,
    address: str = "127.0.0.1",
    proxies: Collection[str] = (),
    examples: Sequence[Example] = (),
    min_probability: float | None = None,
) -> fastapi.FastAPI:
    """FastAPI's own pages are left out, because they load scripts from the internet."""
    model.check(model.task.is_bare, min_probability)
    app = fastapi.FastAPI(title="seqlab", version=VERSION, docs_url=None, redoc_url=None)
    batcher, page = Batcher(model, batch_size, limits.queue), Page(model, limits, examples)
    app.state.batcher = batcher
    app.add_middleware(OwnOrigin, address=address, names=proxies)

    def parsed(body: bytes) -> tuple[Any, ...]:
        request = Request.model_validate_json(body)
        least = min_probability if request.min_probability is None else request.min_probability
        model.check(request.vectors, least)
        search = search_of(model, request, limits)
        return least, examples_of(model, request.inputs, limits), search, request.vectors

    async def predictions(body: bytes) -> dict[str, Any]:
        least, *job = parsed(body) if len(body) < _SMALL_BODY else await asyncio.to_thread(parsed, body)
        answers = await batcher.predict(*job)
        return {"predictions": [model.unless_unsure(line, least) for lines in answers for line in lines]}

    @app.post("/predict", responses=_ANSWERS, openapi_extra=_BODY)
    async def predict(request: fastapi.Request) -> fastapi.Response:
        """Apply the model."""
        return await _respond(request, limits, predictions)

    # FastAPI's route describes it. This one answers, without the work of solving dependencies that it has none of.
    app.router.routes.insert(0, Route("/predict", predict, methods=["POST"]))

    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Say that the server is up, what its model reads, and its limits."""
        reader = model.task.reader
        facts = {"task": model.config["task"]["name"], "input": reader.gives}
        columns = {"columns": reader.input_columns}
        return {"status": "ok"} | facts | columns | {"limits": dataclasses.asdict(limits)}

    @app.get("/", include_in_schema=False)
    def try_it() -> HTMLResponse:
        return HTMLResponse(page.html, headers={"Content-Security-Policy": _policy()})

    @app.post("/answer", include_in_schema=False)
    async def answer(request: fastapi.Request) -> fastapi.Response:
        """For the page alone. A file goes batch by batch, so others get their turn, until its sender leaves."""

        async def shown(body: bytes) -> dict[str, Any]:
            submission = Submission.model_validate_json(body)
            search = chosen_search(model, submission.options, limits)
            received = await asyncio.to_thread(receive, page.view.form, submission, limits)
            answers: Answers = []
            for first in range(0, len(received.examples), batch_size):
                if first and await request.is_disconnected():
                    raise ClientDisconnect
                batch = received.examples[first : first + batch_size]
                answers += await batcher.predict(batch, search, model.task.is_bare, first)
            answers = [[model.unless_unsure(line, min_probability) for line in lines] for lines in answers]
            return {"html": await asyncio.to_thread(page.answer, received, answers)}

        return await _respond(request, limits, shown, plainly)

    return app


async def _respond(
    request: fastapi.Request,
    limits: Limits,
    handle: Callable[[bytes], Awaitable[dict[str, Any]]],
    worded: Callable[[str], str] = str,
) -> fastapi.Response:
    """What `handle` makes of the body, or a refusal."""
    # A browser sends any other type from any page, without asking the server first.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        return _refusal(415, "Send JSON, with the header Content-Type: application/json.")
    try:
        answer = await handle(await _body(request, limits.body_bytes))
        return fastapi.Response(json.dumps(answer), media_type="application/json")
    except ValidationError as error:
        first = error.errors()[0]
        return _refusal(422, f"{'.'.join(map(str, first['loc'])) or 'The body'}: {first['msg']}.")
    except UserError as error:
        return _refusal(413 if isinstance(error, TooLarge) else 422, worded(str(error)))
    except ClientDisconnect:
        return _refusal(400, "The request ended before its body did.")
    except Busy:
        return _refusal(503, "Too many requests are waiting. Try again in a moment.", {"Retry-After": "1"})


async def _body(request: fastapi.Request, most: int) -> bytes:
    """A body that is too large is refused as soon as that is known."""
    body = bytearray()
    if int(request.headers.get("content-length", 0)) <= most:
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                break
        else:
            return bytes(body)
    raise TooLarge(f"The request has over {most:,} bytes, which is the limit.")


def _refusal(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail}, status, headers)


def _policy() -> str:
    """The page may run its own script, and talk to this server alone."""
    digest = base64.b64encode(hashlib.sha256(source("served.js").encode()).digest()).decode()
    allowed = f"connect-src 'self'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return f"default-src 'none'; form-action 'none'; base-uri 'none'; {allowed}"
