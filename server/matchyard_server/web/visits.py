"""What every page shares: who is looking, the defences, and errors shown as pages."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, Any, Final
from urllib.parse import urlsplit

import orjson
from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from sqlalchemy.orm import Session

from matchyard.errors import ForbiddenError, UnauthorizedError
from matchyard.wire.common import API_PREFIX
from matchyard_server.accounts.models import User
from matchyard_server.context import Server
from matchyard_server.dependencies import App, Db
from matchyard_server.leagues.models import League
from matchyard_server.leagues.service import find_league
from matchyard_server.refusals import EXPECTED_ERRORS, refusal
from matchyard_server.web.mistakes import FieldError, field_error
from matchyard_server.web.templating import TEMPLATES

# plotly.js adds an empty <style> and fills it through the CSS object model.
EMPTY_STYLE: Final = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
HEADERS: Final = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {EMPTY_STYLE}; img-src 'self'; "
        "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # Or Back would show a private page after Sign out
}
FROM_SCRIPT: Final = "x-sent-by-script"
HEADINGS: Final = {
    HTTPStatus.BAD_REQUEST: "That was not understood",
    HTTPStatus.UNAUTHORIZED: "Sign in first",
    HTTPStatus.FORBIDDEN: "Not allowed",
    HTTPStatus.NOT_FOUND: "Not found",
    HTTPStatus.CONFLICT: "That cannot be done",
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: "That is too large",
    HTTPStatus.UNPROCESSABLE_ENTITY: "That was not understood",
    HTTPStatus.TOO_MANY_REQUESTS: "Too many requests",
}


@dataclass(frozen=True)
class Visit:
    """One request for a page."""

    request: Request
    server: Server
    db: Session
    user: User | None

    def signed_in(self) -> User:
        if self.user is None:
            raise UnauthorizedError("Sign in to do this.")
        return self.user

    def league(self, name: str) -> League:
        return find_league(self.db, name, self.user)

    def render(self, template: str, **values: object) -> HTMLResponse:
        return render(self.request, template, **values)


def _visit(request: Request, server: App, db: Db) -> Visit:
    return Visit(request, server, db, request.state.visitor)


Visiting = Annotated[Visit, Depends(_visit)]
Text = Annotated[str, Form()]
Checkbox = Annotated[bool, Form()]


class PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_page(request: Request) -> Response:
            try:
                if request.method == "POST":
                    _require_own_form(request)
                response = await handle(request)
            except (FieldError, *EXPECTED_ERRORS) as error:
                return await _error_page(request, error)
            if response.status_code == HTTPStatus.SEE_OTHER and FROM_SCRIPT in request.headers:
                response.status_code = HTTPStatus.OK  # It goes there itself. Its fetch would too.
            for name, value in HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return handle_page


def page_router() -> APIRouter:
    return APIRouter(route_class=PageRoute, include_in_schema=False)


def render(request: Request, template: str, status: int = HTTPStatus.OK, /, **values: object) -> HTMLResponse:
    user = getattr(request.state, "visitor", None)  # The doorkeeper may have refused it before asking.
    return HTMLResponse(TEMPLATES.get_template(template).render(request=request, user=user, **values), status)


async def refuse(request: Request, error: Exception) -> Response:
    """For an error outside any page's route, such as a mistyped address: a page, if a browser is asking."""
    wants_page = "text/html" in request.headers.get("accept", "")
    if wants_page and not request.scope["path"].startswith(API_PREFIX):
        return await _error_page(request, error)
    return await refusal(request, error)


async def _error_page(request: Request, error: Exception) -> HTMLResponse:
    """`static/forms.js` moves its message to the field that it names."""
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        error = field_error(str(problem["loc"][:2][-1]), problem)
    field, error = (error.field, error.error) if isinstance(error, FieldError) else ("", error)
    answer = await refusal(request, error)
    status, message = HTTPStatus(answer.status_code), orjson.loads(answer.body)["detail"]
    if message == status.phrase:  # The router's own
        status, message = HTTPStatus.NOT_FOUND, "There is no page at this address."
    heading = HEADINGS.get(status, "The server cannot do this just now")
    page = render(request, "error.html", status, heading=heading, message=message, field=field)
    page.headers.update(HEADERS)
    if wait_s := answer.headers.get("retry-after"):
        page.headers["Retry-After"] = wait_s
    return page


def see_other(path: str) -> RedirectResponse:
    return RedirectResponse(path, HTTPStatus.SEE_OTHER)


def _require_own_form(request: Request) -> None:
    """Browsers say where a post comes from, and no page can make them lie.

    The cookie's SameSite is not enough: it takes every port of a host for one site.
    """
    if site := request.headers.get("sec-fetch-site"):
        is_own = site == "same-origin"
    else:  # That header is sent only to HTTPS and loopback.
        is_own = urlsplit(request.headers.get("origin", "")).netloc == request.headers.get("host")
    if not is_own:
        raise ForbiddenError("This form was not sent from one of this server's pages, so nothing was done.")
