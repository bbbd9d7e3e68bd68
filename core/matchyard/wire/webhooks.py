"""Webhooks: signed messages about what happens in a league."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field, HttpUrl

from matchyard.wire.common import Draft, Slug, View


class WebhookEvent(StrEnum):
    GATE_ENDED = "gate.ended"
    ENTRANT_PLACED = "entrant.placed"
    FINDING_RAISED = "finding.raised"


class WebhookDraft(Draft):
    url: HttpUrl
    league: Slug | None = Field(None, description="Null for every league")
    events: list[WebhookEvent] = Field(
        default_factory=lambda: list(WebhookEvent), min_length=1, max_length=16
    )


class WebhookView(View):
    id: int
    url: str
    league: str | None
    events: list[WebhookEvent]
    waiting: int = Field(description="Messages that are not delivered yet")
    dropped: int = Field(description="Messages that were given up")
    problem: str | None = Field(description="Why the last attempt failed, if it did")
    created_at: datetime


class NewWebhook(WebhookView):
    secret: str = Field(description="For any Standard Webhooks library. It is shown only now")
