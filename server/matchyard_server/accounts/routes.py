from fastapi import APIRouter, status
from sqlalchemy import select

from matchyard.errors import ForbiddenError
from matchyard.wire.accounts import NewToken, Role, TokenDraft, TokenView
from matchyard.wire.common import Page
from matchyard_server.accounts import service
from matchyard_server.accounts.dependencies import SignedIn
from matchyard_server.accounts.models import Token
from matchyard_server.dependencies import DEFAULT_PAGE_SIZE, App, Cursor, Db, Limit, PathId, page_of

router = APIRouter(tags=["accounts"])


@router.post("/tokens", status_code=status.HTTP_201_CREATED)
def create_token(draft: TokenDraft, server: App, user: SignedIn) -> NewToken:
    """Users create tokens for themselves, and admins for anyone."""
    if user.role != Role.ADMIN and draft.user != user.name:
        raise ForbiddenError("Only an admin may create a token for someone else.")
    with server.writing() as db:
        return service.create_token(db, draft)


@router.get("/tokens")
def list_tokens(
    db: Db, user: SignedIn, cursor: Cursor = None, limit: Limit = DEFAULT_PAGE_SIZE
) -> Page[TokenView]:
    """The caller's own, or everyone's for an admin. Secrets are never listed."""
    tokens = select(Token) if user.role == Role.ADMIN else select(Token).filter_by(user_id=user.id)
    return page_of(db, tokens, Token.id, service.token_view, cursor, limit)


@router.delete("/tokens/{token_id}")
def revoke_token(token_id: PathId, server: App, user: SignedIn) -> TokenView:
    """For its user or an admin. It also ends every sign-in that was made with it."""
    with server.writing() as db:
        return service.token_view(service.revoke_token(server, db, token_id, user))
