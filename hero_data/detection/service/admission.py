"""The checks that a request must pass before it reaches a route."""

import asyncio
import logging
import traceback
from collections.abc import Collection
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import ClientDisconnect

log = logging.getLogger(__name__)
MAX_PENDING_REQUESTS = 64
BODY_TIMEOUT = 60  # seconds; a stalled upload would otherwise stay pending
RESPONSE_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
}


def create_error_response(status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": detail}, status, headers)


def is_allowed_host(host_header: str, allowed_hosts: Collection[str]) -> bool:
    """DNS rebinding needs a domain name, so an IP address is always allowed."""
    try:
        name = urlsplit(f"//{host_header}").hostname or ""
        return name in allowed_hosts or bool(ip_address(name))
    except ValueError:
        return False


def is_cross_origin(request: Request) -> bool:
    """Return whether a browser sent `request` for another site's page. Other clients set neither header."""
    if site := request.headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")


class AdmissionControl:
    """HTTP middleware. Its limit on POST requests bounds both the queue and the bodies in memory."""

    def __init__(self, allowed_hosts: Collection[str]) -> None:
        self._allowed_hosts = {"localhost", *map(str.lower, allowed_hosts)}
        self._pending_count = 0

    async def __call__(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = self._find_rejection(request) or await self._forward_request(request, call_next)
        response.headers.update(RESPONSE_HEADERS)
        return response

    def _find_rejection(self, request: Request) -> Response | None:
        if not is_allowed_host(request.headers.get("host", ""), self._allowed_hosts):
            return create_error_response(400, "Unknown Host header. Pass its name as --allowed-host.")
        if request.method != "POST":
            return None
        if is_cross_origin(request):
            return create_error_response(403, "Cross-origin requests are not accepted.")
        if self._pending_count >= MAX_PENDING_REQUESTS:
            detail = f"The server is busy with {MAX_PENDING_REQUESTS} requests. Try again shortly."
            return create_error_response(503, detail, {"Retry-After": "1"})
        return None

    async def _forward_request(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        is_post = request.method == "POST"
        self._pending_count += is_post
        try:
            async with asyncio.timeout(BODY_TIMEOUT):
                await request.body()
            return await call_next(request)
        except TimeoutError, ClientDisconnect:
            return create_error_response(408, f"The body was not received within {BODY_TIMEOUT} s.")
        except HTTPException as error:  # the body exceeds the application's `max_body_size`
            return create_error_response(error.status_code, error.detail)
        except Exception as error:
            # An exception's message can quote the text, so only its type and stack are logged.
            name, stack = type(error).__name__, "".join(traceback.format_tb(error.__traceback__))
            log.error("A request failed with %s:\n%s", name, stack)
            return create_error_response(500, f"The request failed with {name}. See the server's log.")
        finally:
            self._pending_count -= is_post
