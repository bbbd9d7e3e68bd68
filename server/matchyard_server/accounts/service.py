"""Tokens, and what their users may do."""

import hashlib
import os
import secrets
from pathlib import Path
from typing import Final

import structlog
from pydantic import SecretStr
from sqlalchemy import select
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from matchyard.errors import ConflictError, ForbiddenError, NotFoundError, UnauthorizedError
from matchyard.wire.accounts import NewToken, Role, TokenDraft, TokenView
from matchyard_server.accounts.models import Token, User
from matchyard_server.context import Server
from matchyard_server.db import after_commit, now

TOKEN_PREFIX: Final = "yard_"
UNKNOWN_TOKEN: Final = "This token is unknown, or has been revoked."

log = structlog.get_logger()


class Keyring:
    """Remembers whose each token is, so that a request costs no query."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._users: dict[str, User] = {}

    async def holder(self, digest: str) -> User | None:
        return self._users.get(digest) or await run_in_threadpool(self.look_up, digest)

    def look_up(self, digest: str) -> User | None:
        users = self._users  # If a token is revoked meanwhile, the answer goes into a discarded dict.
        with self._server.reading() as db:
            token = db.scalar(select(Token).filter_by(digest=digest, revoked_at=None))
        if token is None:
            return None
        users[token.digest] = token.user
        return token.user

    def forget(self) -> None:
        self._users = {}


def authenticate(server: Server, secret: str) -> User:
    if user := server.part(Keyring).look_up(digest_of(secret)):
        return user
    raise UnauthorizedError(UNKNOWN_TOKEN)


def create_token(db: Session, draft: TokenDraft, secret: str | None = None) -> NewToken:
    user = db.scalar(select(User).filter_by(name=draft.user)) or User(
        name=draft.user, role=draft.role or Role.USER
    )
    if draft.role not in (None, user.role):
        raise ConflictError(
            f"{user.name} has the role {user.role}. Choose another name for a new {draft.role}."
        )
    secret = secret or _new_secret()
    token = Token(user=user, digest=digest_of(secret))
    db.add(token)
    db.flush()
    return NewToken(secret=secret, **dict(token_view(token)))


def revoke_token(server: Server, db: Session, token_id: int, user: User) -> Token:
    token = db.get(Token, token_id)
    if token is None or not owns(user, token.user_id):
        raise NotFoundError(f"You have no token with the id {token_id}.")
    token.revoked_at = token.revoked_at or now()
    after_commit(db, server.part(Keyring).forget)
    return token


def provide_first_tokens(server: Server) -> None:
    """See that `admin.token` and `worker.token` in the data folder hold tokens that work."""
    settings = server.settings
    for role, given in ((Role.ADMIN, settings.admin_token), (Role.WORKER, settings.worker_token)):
        _provide_token(server, role, settings.data / f"{role}.token", given)


def _provide_token(server: Server, role: Role, path: Path, given: SecretStr | None) -> None:
    written = path.read_text().strip() if path.exists() else ""
    secret = given.get_secret_value().strip() if given else written
    with server.writing() as db:
        tokens = {
            text: db.scalar(select(Token).filter_by(digest=digest_of(text))) for text in (secret, written)
        }
        if given and (token := tokens[secret]) and token.revoked_at:
            log.error(f"MATCHYARD_{role.upper()}_TOKEN has been revoked", working_token=str(path))
            secret = written
        if secret != written and (replaced := tokens[written]):
            replaced.revoked_at = now()
        token = tokens[secret]
        if not secret or (token and token.revoked_at):
            secret, token = _new_secret(), None
        if token is None:
            create_token(db, TokenDraft(user=role, role=role), secret)
    if secret != written:
        _write_secret(path, secret)


def _write_secret(path: Path, secret: str) -> None:
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(f"{secret}\n")


def find_user(db: Session, name: str) -> User:
    if user := db.scalar(select(User).filter_by(name=name)):
        return user
    raise NotFoundError(f"There is no user named {name!r}. Create one with `matchyard token create`.")


def owns(user: User | None, owner_id: int | None) -> bool:
    """An admin counts as the owner of everything."""
    return user is not None and (user.role == Role.ADMIN or user.id == owner_id)


def require_owner(user: User | None, owner_id: int | None, subject: str) -> None:
    if not owns(user, owner_id):
        raise ForbiddenError(f"Only its owner or an admin may do this with {subject}.")


def token_view(token: Token) -> TokenView:
    return TokenView(
        id=token.id,
        user=token.user.name,
        role=token.user.role,
        created_at=token.created_at,
        revoked_at=token.revoked_at,
    )


def _new_secret() -> str:
    return TOKEN_PREFIX + secrets.token_urlsafe(32)


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
