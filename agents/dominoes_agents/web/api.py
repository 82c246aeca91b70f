"""Turns a handler into a JSON route, with checked fields and clear errors."""

import contextlib
import logging
import threading
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from dominoes_agents.core.agent import AgentError
from dominoes_env import DominoesError
from dominoes_env.errors import explain
from dominoes_env.render.faces import PIP_COLOURS, PIP_RADIUS, PIP_SPOTS

Json = dict[str, Any]
FACES = {"spots": PIP_SPOTS, "radius": PIP_RADIUS, "colours": PIP_COLOURS}
# Agents cannot be shared between threads. A route that asks none need not wait while one thinks.
_ONE_AT_A_TIME = threading.Lock()


class Fields(BaseModel):
    """A request's body, or its query."""

    model_config = ConfigDict(extra="forbid")


def route(
    method: str,
    path: str,
    handler: Callable[..., Json | Response],
    fields: type[Fields] | None = None,
    *,
    asks_agents: bool = False,
) -> Route:
    """Make a route that calls `handler` with the path's parameters and any checked `fields`."""

    def answer(request: Request, body: bytes) -> Response:
        arguments = dict(request.path_params)
        try:
            if fields and method == "POST":
                arguments["fields"] = fields.model_validate_json(body, strict=True)
            elif fields:
                arguments["fields"] = fields.model_validate(dict(request.query_params))
        except ValidationError as error:
            raise HTTPException(400, explain(error)) from None
        try:
            with _ONE_AT_A_TIME if asks_agents else contextlib.nullcontext():
                result = handler(**arguments)
        except AgentError as error:
            # Its message can list the agent's legal moves, which are hidden tiles.
            logging.getLogger(__name__).error("%s", error)
            raise HTTPException(500, "an agent failed; the server's terminal says how") from None
        except DominoesError as error:
            raise HTTPException(400, str(error)) from None
        return result if isinstance(result, Response) else JSONResponse(result)

    async def endpoint(request: Request) -> Response:
        body = await request.body() if method == "POST" else b""
        return await run_in_threadpool(answer, request, body)

    return Route(f"/api/{path}", endpoint, methods=[method])
