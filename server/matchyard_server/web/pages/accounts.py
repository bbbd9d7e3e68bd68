"""Signing in and out."""

from http import HTTPStatus
from typing import Annotated

from fastapi import Form, Response

from matchyard.errors import ForbiddenError, UnauthorizedError
from matchyard.wire.accounts import Role
from matchyard_server.accounts.service import authenticate
from matchyard_server.accounts.sign_ins import COOKIE, LIFETIME, begin_sign_in, end_sign_in
from matchyard_server.web.visits import Visiting, page_router, render, see_other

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
    with visit.server.writing() as db:
        end_sign_in(db, visit.request.cookies.get(COOKIE, ""))  # Sign out could no longer reach it.
        cookie = begin_sign_in(db, token.strip())
    lifetime_s = int(LIFETIME.total_seconds())
    response.set_cookie(COOKIE, cookie, lifetime_s, secure=secure, httponly=True, samesite="lax")
    return response


@router.post("/sign-out")
def sign_out(visit: Visiting) -> Response:
    with visit.server.writing() as db:
        end_sign_in(db, visit.request.cookies.get(COOKIE, ""))
    response = see_other("/")
    response.delete_cookie(COOKIE)
    return response
