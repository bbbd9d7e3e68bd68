"""Who is calling a route."""

from typing import Annotated, Any

from fastapi import Depends
from fastapi.requests import HTTPConnection
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool

from matchyard.errors import ForbiddenError, UnauthorizedError
from matchyard.wire.accounts import Role
from matchyard_server.accounts.models import User
from matchyard_server.accounts.service import Keyring, digest_of
from matchyard_server.accounts.sign_ins import COOKIE, signed_in_user
from matchyard_server.context import Server


def bearer_token(request: HTTPConnection) -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


async def identify(server: Server, request: HTTPConnection) -> User | None:
    """Whose token, or else whose cookie, the request has, if that still works."""
    if secret := bearer_token(request):
        return await server.part(Keyring).holder(digest_of(secret))
    cookie = request.cookies.get(COOKIE)
    return await run_in_threadpool(signed_in_user, server, cookie) if cookie else None


class _Bearer(HTTPBearer):
    """Puts the scheme in the API's description. `Doorkeeper` has already looked the token up."""

    async def __call__(self, request: HTTPConnection) -> Any:
        return request.state.user


Caller = Annotated[User | None, Depends(_Bearer(scheme_name="token"))]


def _in_role(*roles: Role) -> Any:
    async def check(user: Caller) -> User:
        if user is None:
            raise UnauthorizedError("This needs a token. Send it as `Authorization: Bearer TOKEN`.")
        if user.role not in roles:
            raise ForbiddenError(f"This needs the role {' or '.join(roles)}, and the token's is {user.role}.")
        return user

    return Depends(check)


SignedIn = Annotated[User, _in_role(Role.USER, Role.ADMIN)]
Admin = Annotated[User, _in_role(Role.ADMIN)]
AsWorker = Annotated[User, _in_role(Role.WORKER, Role.ADMIN)]
