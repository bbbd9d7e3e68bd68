"""The one place where errors become HTTP answers."""

import errno
from http import HTTPStatus
from typing import Final

import structlog
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import DBAPIError, OperationalError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse

from matchyard.errors import MatchyardError
from matchyard.wire.errors import status_for

EXPECTED_ERRORS: Final = (MatchyardError, HTTPException, RequestValidationError, OperationalError, OSError)
PROBLEMS_SHOWN: Final = 5

log = structlog.get_logger()


async def refusal(request: Request, error: Exception) -> JSONResponse:
    headers: dict[str, str] = {}
    if isinstance(error, MatchyardError):
        status, message = status_for(error), str(error)
    elif isinstance(error, HTTPException) and not isinstance(error.__cause__, OSError):
        status, message, headers = error.status_code, error.detail, dict(error.headers or {})
    elif isinstance(error, RequestValidationError):
        status, message = HTTPStatus.UNPROCESSABLE_ENTITY, _describe_problems(error)
    else:
        cause = error.orig if isinstance(error, DBAPIError) else error.__cause__ or error
        log.error("request failed", path=request.url.path, error=str(cause))
        status, message = HTTPStatus.SERVICE_UNAVAILABLE, _describe_outage(cause)
    if status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    return JSONResponse({"detail": message.encode(errors="replace").decode()}, status, headers)


def _describe_problems(error: RequestValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, problem['loc'][1:])) or problem['loc'][0]}: {problem['msg']}"
        for problem in error.errors()[:PROBLEMS_SHOWN]
    )


def _describe_outage(cause: BaseException | None) -> str:
    full = getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    if full or "disk is full" in str(cause) or "No space left" in str(cause):
        return "The server's disk is full, so nothing was stored."
    return "The server cannot reach its database or its files just now. Its log has the cause."
