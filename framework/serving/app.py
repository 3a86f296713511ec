"""The routes."""

import asyncio
import base64
import dataclasses
import hashlib
import json
import re
from collections.abc import Collection
from importlib.resources import files
from typing import Any

import fastapi
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect
from starlette.routing import Route

from framework.core.errors import UserError
from framework.core.version import VERSION
from framework.inference.model import Model
from framework.serving.batcher import Batcher, Busy
from framework.serving.origins import OwnOrigin
from framework.serving.requests import Limits, Request, TooLarge, examples_of, search_of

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
    model: Model, limits: Limits, batch_size: int = 64, address: str = "127.0.0.1", proxies: Collection[str] = ()
) -> fastapi.FastAPI:
    """FastAPI's own pages are left out, because they load scripts from the internet."""
    app = fastapi.FastAPI(title="seqlab", version=VERSION, docs_url=None, redoc_url=None)
    batcher, page = Batcher(model, batch_size, limits.queue), (files(__package__) / "page.html").read_text("utf-8")
    app.state.batcher = batcher
    app.add_middleware(OwnOrigin, address=address, names=proxies)

    def parsed(body: bytes) -> tuple[Any, ...]:
        request = Request.model_validate_json(body)
        model.check(request.vectors)
        search = search_of(model, request, limits)
        return examples_of(model, request.inputs, limits), search, request.vectors

    @app.post("/predict", responses=_ANSWERS, openapi_extra=_BODY)
    async def predict(request: fastapi.Request) -> fastapi.Response:
        """Apply the model."""
        # A browser sends any other type from any page, without asking the server first.
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return _refusal(415, "Send JSON, with the header Content-Type: application/json.")
        try:
            body = await _body(request, limits.body_bytes)
            job = parsed(body) if len(body) < _SMALL_BODY else await asyncio.to_thread(parsed, body)
            answer = json.dumps({"predictions": await batcher.predict(*job)})
            return fastapi.Response(answer, media_type="application/json")
        except ValidationError as error:
            first = error.errors()[0]
            return _refusal(422, f"{'.'.join(map(str, first['loc'])) or 'The body'}: {first['msg']}.")
        except UserError as error:
            return _refusal(413 if isinstance(error, TooLarge) else 422, str(error))
        except ClientDisconnect:
            return _refusal(400, "The request ended before its body did.")
        except Busy:
            return _refusal(503, "Too many requests are waiting. Try again in a moment.", {"Retry-After": "1"})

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
    async def try_it() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": _policy(page)})

    return app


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


def _policy(page: str) -> str:
    """The page may run its own script, and talk to this server alone."""
    (script,) = re.findall("<script>(.*)</script>", page, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return f"default-src 'none'; connect-src 'self'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
