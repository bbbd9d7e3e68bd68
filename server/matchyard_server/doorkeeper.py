"""Turns a request away before its body is read: a foreign host, an unknown token, too many, or too large."""

import time
from http import HTTPStatus
from typing import Final
from urllib.parse import urlsplit

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from matchyard.errors import ForbiddenError, UnauthorizedError
from matchyard.wire.accounts import Role
from matchyard_server.accounts.dependencies import bearer_token, identify
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import UNKNOWN_TOKEN
from matchyard_server.context import Server
from matchyard_server.refusals import EXPECTED_ERRORS
from matchyard_server.settings import MB, is_loopback

MULTIPART: Final = "multipart/form-data"
UNMETERED: Final = ("/healthz", "/static/")


class Doorkeeper:
    def __init__(self, app: ASGIApp, server: Server) -> None:
        self._app, self._server, self._settings = app, server, server.settings
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._rate = RateLimitItemPerMinute(self._settings.requests_per_minute)
        self._public_host = _host_of(self._settings.public_url or "")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        try:
            self._check_host(request)
            user = await self._identify(request)
            self._check_rate(request, user)
            receive = self._limit_size(request, user, receive)
        except EXPECTED_ERRORS as error:
            refuse = request.app.exception_handlers[HTTPException]  # It knows whom to answer with a page.
            answer: Response = await refuse(request, error)
            return await answer(scope, receive, send)
        return await self._app(scope, receive, send)

    def _check_host(self, request: Request) -> None:
        """Otherwise any web page could reach a server on loopback, by pointing a name of its own there."""
        if not self._settings.on_loopback:
            return
        origin = request.headers.get("origin")
        for address in (f"//{request.headers.get('host', '')}", *([origin] if origin else [])):
            host = _host_of(address)
            if not host or not (is_loopback(host) or host == self._public_host):
                raise ForbiddenError(
                    f"This server listens on loopback, and refuses requests for or from {host or address!r}. "
                    "Behind a proxy, set MATCHYARD_PUBLIC_URL."
                )

    async def _identify(self, request: Request) -> User | None:
        """Whose limits apply. A cookie makes a `visitor` for the pages, and never a `user` for the API."""
        has_token = bool(bearer_token(request))
        user = await identify(self._server, request)
        if has_token and user is None:
            self._check_rate(request, None)
            raise UnauthorizedError(UNKNOWN_TOKEN)
        request.state.user = user if has_token else None
        request.state.visitor = user if user and user.role != Role.WORKER else None
        return user

    def _check_rate(self, request: Request, user: User | None) -> None:
        if (user and user.role != Role.USER) or request.scope["path"].startswith(UNMETERED):
            return
        caller = ("user", user.name) if user else ("address", request.client.host if request.client else "")
        if not self._limiter.hit(self._rate, *caller):
            wait_s = int(self._limiter.get_window_stats(self._rate, *caller).reset_time - time.time()) + 1
            message = f"The limit is {self._rate.amount} requests a minute. Try again in {wait_s} s."
            raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, message, {"Retry-After": str(wait_s)})

    def _limit_size(self, request: Request, user: User | None, receive: Receive) -> Receive:
        def check(size: int) -> None:
            is_roomy = user and (user.role != Role.USER or _may_carry_a_file(request))
            limit_mb = self._settings.max_upload_mb if is_roomy else self._settings.max_request_mb
            if size <= limit_mb * MB:
                return
            if user is None:
                raise HTTPException(HTTPStatus.UNAUTHORIZED, f"A request above {limit_mb} MB needs a token.")
            raise HTTPException(413, f"The request is larger than the limit of {limit_mb} MB.")

        declared, received = int(request.headers.get("content-length", 0)), 0
        check(declared)

        async def counting() -> Message:
            nonlocal received
            check(declared)  # Its route is known by now.
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        return counting


def _may_carry_a_file(request: Request) -> bool:
    """Any other body is read into memory whole, whatever it says that it is."""
    route = request.scope.get("route")
    body = getattr(route, "body_field", None)
    takes_one = route is None or (body is not None and body.field_info.media_type == MULTIPART)
    return takes_one and request.headers.get("content-type", "").lower().startswith(MULTIPART)


def _host_of(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None
