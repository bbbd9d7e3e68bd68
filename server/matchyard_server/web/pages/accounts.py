"""Signing in and out."""

from http import HTTPStatus
from typing import Annotated, Final

from fastapi import Form, Response

from matchyard.errors import ForbiddenError, UnauthorizedError
from matchyard.wire.accounts import Role
from matchyard_server.accounts.service import authenticate
from matchyard_server.accounts.sessions import SESSION_COOKIE, Sessions
from matchyard_server.web.visits import Visiting, page_router, render, see_other

SIGNED_IN_S: Final = 30 * 86_400

router = page_router()


@router.get("/sign-in")
def sign_in_form(visit: Visiting, then: str = "/") -> Response:
    return visit.render("sign_in.html", then=then, problem=None)


@router.post("/sign-in")
def sign_in(
    visit: Visiting, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/"
) -> Response:
    try:
        if authenticate(visit.server, token.strip()).role == Role.WORKER:
            raise ForbiddenError("This token is for workers, not for people.")
    except (UnauthorizedError, ForbiddenError) as error:
        return render(visit.request, "sign_in.html", HTTPStatus.UNAUTHORIZED, then=then, problem=str(error))
    # Browsers take a second slash, or a backslash, for the start of another host.
    response = see_other("/" + then.lstrip("/\\") if then.startswith("/") and then.isprintable() else "/")
    secure = visit.request.headers.get("origin", "").startswith("https:")
    cookie = visit.server.part(Sessions).cookie_for(token.strip())
    response.set_cookie(SESSION_COOKIE, cookie, SIGNED_IN_S, secure=secure, httponly=True, samesite="lax")
    return response


@router.post("/sign-out")
def sign_out() -> Response:
    response = see_other("/")
    response.delete_cookie(SESSION_COOKIE)
    return response
