"""What a signed-in browser holds in place of its token.

Browsers send a cookie to every port of a host, so it must not open the API. It is a secret of its own,
which ends with Sign out, with its token, or with time, whoever holds a copy.
"""

import secrets
from datetime import timedelta
from typing import Final

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from matchyard_server.accounts.models import SignIn, Token, User
from matchyard_server.accounts.service import digest_of
from matchyard_server.context import Server
from matchyard_server.db import now

COOKIE: Final = "matchyard_session"
LIFETIME: Final = timedelta(days=30)


def begin_sign_in(db: Session, token_secret: str) -> str:
    """For a token that works. Returns the cookie's value."""
    token = db.scalars(select(Token).filter_by(digest=digest_of(token_secret))).one()
    db.execute(delete(SignIn).where(SignIn.ends_at <= now()))
    cookie = secrets.token_urlsafe()
    db.add(SignIn(digest=digest_of(cookie), token_id=token.id, ends_at=now() + LIFETIME))
    return cookie


def end_sign_in(db: Session, cookie: str) -> None:
    db.execute(delete(SignIn).filter_by(digest=digest_of(cookie)))


def signed_in_user(server: Server, cookie: str) -> User | None:
    lasting = (SignIn.digest == digest_of(cookie), SignIn.ends_at > now(), Token.revoked_at.is_(None))
    with server.reading() as db:
        return db.scalar(select(User).join(Token).join(SignIn).where(*lasting))
