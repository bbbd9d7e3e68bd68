from functools import partial

from fastapi import APIRouter, status
from sqlalchemy import select

from matchyard.wire.common import Page
from matchyard.wire.webhooks import NewWebhook, WebhookDraft, WebhookView
from matchyard_server.accounts.dependencies import Admin
from matchyard_server.dependencies import DEFAULT_PAGE_SIZE, App, Cursor, Db, Limit, PathId, page_of
from matchyard_server.webhooks import service
from matchyard_server.webhooks.models import Webhook

router = APIRouter(prefix="/webhooks", tags=["webhooks"])


@router.post("", status_code=status.HTTP_201_CREATED)
def add_webhook(draft: WebhookDraft, server: App, admin: Admin) -> NewWebhook:
    """For admins. Only this answer holds the secret that signs its messages."""
    with server.writing() as db:
        return service.add_webhook(db, draft, admin)


@router.get("")
def list_webhooks(
    db: Db, _: Admin, cursor: Cursor = None, limit: Limit = DEFAULT_PAGE_SIZE
) -> Page[WebhookView]:
    """For admins. Each says how many messages wait, and why its last delivery failed."""
    return page_of(db, select(Webhook), Webhook.id, partial(service.webhook_view, db), cursor, limit)


@router.delete("/{webhook_id}", status_code=status.HTTP_204_NO_CONTENT)
def remove_webhook(webhook_id: PathId, server: App, _: Admin) -> None:
    """For admins. The messages that still wait are dropped."""
    with server.writing() as db:
        service.remove_webhook(db, webhook_id)
