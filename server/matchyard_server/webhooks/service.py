"""Keeps webhooks, and writes their messages."""

import base64
import json
import secrets
from collections.abc import Callable
from typing import Final

from pydantic import JsonValue
from sqlalchemy import delete, func, or_, select
from sqlalchemy.orm import Session

from matchyard.errors import NotFoundError
from matchyard.wire.webhooks import NewWebhook, WebhookDraft, WebhookEvent, WebhookView
from matchyard_server.accounts.models import User
from matchyard_server.context import Server
from matchyard_server.db import after_commit, now
from matchyard_server.leagues.service import find_league
from matchyard_server.webhooks.delivery import deliver_due
from matchyard_server.webhooks.models import Message, Webhook

SECRET_BYTES: Final = 32


def add_webhook(db: Session, draft: WebhookDraft, admin: User) -> NewWebhook:
    webhook = Webhook(
        url=str(draft.url),
        secret=f"whsec_{base64.b64encode(secrets.token_bytes(SECRET_BYTES)).decode()}",
        league_id=find_league(db, draft.league, admin).id if draft.league else None,
        events=sorted(set(draft.events)),
    )
    db.add(webhook)
    db.flush()
    return NewWebhook(secret=webhook.secret, **dict(webhook_view(db, webhook)))


def remove_webhook(db: Session, webhook_id: int) -> None:
    webhook = db.get(Webhook, webhook_id)
    if webhook is None:
        raise NotFoundError(f"There is no webhook with the id {webhook_id}.")
    db.execute(delete(Message).filter_by(webhook_id=webhook_id))
    db.delete(webhook)


def webhook_view(db: Session, webhook: Webhook) -> WebhookView:
    return WebhookView(
        id=webhook.id,
        url=webhook.url,
        league=webhook.league.name if webhook.league else None,
        events=webhook.events,
        waiting=db.scalar(select(func.count(Message.id)).filter_by(webhook_id=webhook.id)) or 0,
        dropped=webhook.dropped,
        problem=webhook.problem,
        created_at=webhook.created_at,
    )


def queue_message(
    server: Server,
    db: Session,
    league_id: int,
    event: WebhookEvent,
    describe: Callable[[], dict[str, JsonValue]],
) -> None:
    """`describe` is called only if some webhook wants the event."""
    in_league = select(Webhook).where(or_(Webhook.league_id.is_(None), Webhook.league_id == league_id))
    if webhooks := [webhook for webhook in db.scalars(in_league) if event in webhook.events]:
        body = json.dumps({"type": event, "timestamp": now().isoformat(), "data": describe()})
        db.add_all(
            Message(id=f"msg_{secrets.token_hex(16)}", webhook_id=one.id, body=body) for one in webhooks
        )
        after_commit(db, lambda: server.wake(deliver_due))
