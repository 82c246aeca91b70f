"""Keeps other sites' pages from using the server through a visitor's browser."""

import ipaddress

from starlette.datastructures import Headers
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp

LARGEST_BODY = 16_384
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True


def _body_problem(headers: Headers) -> tuple[int, str] | None:
    # A form on another site can post without asking first, but not as JSON.
    if headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        return 415, "the body must be application/json"
    if "transfer-encoding" in headers or not headers.get("content-length", "").isdecimal():
        return 411, "the body needs a Content-Length"
    if int(headers["content-length"]) > LARGEST_BODY:
        return 413, f"the body is longer than {LARGEST_BODY:,} bytes"
    return None


class Guard(BaseHTTPMiddleware):
    """Refuses requests that are not the page's own, and adds security headers to all answers."""

    def __init__(self, app: ASGIApp, host: str) -> None:
        super().__init__(app)
        self._names = {"localhost", host.lower()}

    def _problem(self, request: Request) -> tuple[int, str] | None:
        """Return the status and the reason with which to refuse a request, if any."""
        headers = request.headers
        host = headers.get("host", "").lower()
        name = host if host.endswith("]") else host.rsplit(":", 1)[0]
        # Another site can point a name of its own at this machine, but not an address.
        if name not in self._names and not _is_address(name):
            return 403, "this server does not answer to that host name"
        opens_page = request.method == "GET" and request.scope["path"] == "/"
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not opens_page
        if is_foreign or headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "requests from other sites are refused"
        return _body_problem(headers) if request.method == "POST" else None

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response: Response
        if problem := self._problem(request):
            status, reason = problem
            response = JSONResponse({"error": reason}, status)
        else:
            response = await call_next(request)
        response.headers.update(_RESPONSE_HEADERS)
        # Some Windows registries call scripts text/plain, which a browser must then not run.
        if request.scope["path"].endswith(".js") and response.status_code == 200:
            response.headers["Content-Type"] = "text/javascript; charset=utf-8"
        return response
