"""How errors cross the wire: a status code, and the message as `detail`."""

from http import HTTPStatus
from typing import Final

from matchyard import errors

STATUS_OF: Final[dict[type[errors.MatchyardError], int]] = {
    errors.TooLargeError: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.InvalidInputError: HTTPStatus.UNPROCESSABLE_ENTITY,
    errors.UnplayableBotError: HTTPStatus.UNPROCESSABLE_ENTITY,
    errors.NotFoundError: HTTPStatus.NOT_FOUND,
    errors.ConflictError: HTTPStatus.CONFLICT,
    errors.UnauthorizedError: HTTPStatus.UNAUTHORIZED,
    errors.ForbiddenError: HTTPStatus.FORBIDDEN,
    errors.MatchyardError: HTTPStatus.SERVICE_UNAVAILABLE,
}


def status_for(error: errors.MatchyardError) -> int:
    return next(status for kind, status in STATUS_OF.items() if isinstance(error, kind))


def error_for(status: int) -> type[errors.MatchyardError]:
    return next((kind for kind, known in STATUS_OF.items() if known == status), errors.MachineError)
