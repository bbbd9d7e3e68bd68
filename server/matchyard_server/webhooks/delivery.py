"""Sends the messages that are due, and tries again later where that fails."""

import threading
import time
from datetime import timedelta
from typing import Final

import httpx
import structlog
from sqlalchemy import func, select
from standardwebhooks import Webhook as Signer

from matchyard_server.context import Server
from matchyard_server.db import now
from matchyard_server.webhooks.models import Message

TIMEOUT_S: Final = 15.0
# After each failure; about three days in all.
PAUSES_S: Final = (1, 5, 30, 300, 1800, 7200, 18_000, 36_000, 86_400, 86_400)
NEXT_DUE: Final = select(Message.webhook_id, func.min(Message.due_at)).group_by(Message.webhook_id)

log = structlog.get_logger()


def deliver_due(server: Server) -> float | None:
    return server.part(Couriers).dispatch()


class Couriers:
    """A thread for each webhook that has something due, so that a slow receiver delays only itself."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._busy: set[int] = set()

    def dispatch(self) -> float | None:
        """Returns the seconds until the next message is due."""
        busy = set(self._busy)
        with self._server.reading() as db:
            waits_s = {
                hook: (due - now()).total_seconds() for hook, due in db.execute(NEXT_DUE) if hook not in busy
            }
        for webhook_id, wait_s in waits_s.items():
            if wait_s <= 0:
                self._busy.add(webhook_id)
                threading.Thread(target=self._deliver_all, args=(webhook_id,), daemon=True).start()
        return min((wait_s for wait_s in waits_s.values() if wait_s > 0), default=None)

    def _deliver_all(self, webhook_id: int) -> None:
        try:
            # It goes to the address that the admin gave, and to no proxy or redirection.
            with httpx.Client(timeout=TIMEOUT_S, trust_env=False) as http:
                while self._deliver_next(http, webhook_id):
                    pass
        except Exception:
            log.exception("webhook failed", webhook=webhook_id)
            time.sleep(PAUSES_S[0])
        finally:
            self._busy.discard(webhook_id)
            self._server.wake(deliver_due)

    def _deliver_next(self, http: httpx.Client, webhook_id: int) -> bool:
        due = select(Message).filter_by(webhook_id=webhook_id).where(Message.due_at <= now())
        with self._server.reading() as db:
            message = db.scalar(due.order_by(Message.due_at).limit(1))
            if message is None:
                return False
            url, secret = message.webhook.url, message.webhook.secret
        problem = _post(http, url, secret, message)
        with self._server.writing() as db:
            if kept := db.get(Message, message.id):  # Unless its webhook was removed meanwhile
                kept.webhook.problem = problem
                if problem and kept.attempts < len(PAUSES_S):
                    kept.due_at = now() + timedelta(seconds=PAUSES_S[kept.attempts])
                    kept.attempts += 1
                else:
                    kept.webhook.dropped += bool(problem)
                    db.delete(kept)
        return True


def _post(http: httpx.Client, url: str, secret: str, message: Message) -> str | None:
    """Returns what went wrong. The answer's body is never read."""
    moment = now()
    headers = {
        "content-type": "application/json",
        "webhook-id": message.id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": Signer(secret).sign(message.id, moment, message.body),
    }
    try:
        with http.stream("POST", url, content=message.body, headers=headers) as response:
            return (
                None
                if response.is_success
                else f"It answered {response.status_code} {response.reason_phrase}."
            )
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        return f"{type(error).__name__}: {error}"
