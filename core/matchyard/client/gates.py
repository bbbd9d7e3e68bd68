"""Calls about gates, champions and webhooks."""

from collections.abc import Callable, Iterator
from typing import Final

from matchyard.client.connection import Connection, league_path
from matchyard.wire.gates import ChampionView, GateDraft, GateState, GateView
from matchyard.wire.matches import MatchView
from matchyard.wire.webhooks import NewWebhook, WebhookDraft, WebhookView

PROGRESS_EVERY_S: Final = 0.5


class GateCalls(Connection):
    def open_gate(self, league: str, draft: GateDraft) -> GateView:
        """Start a gate, or get the one that these bytes have under these rules."""
        return self.call(GateView, "POST", league_path(league, "/gates"), body=draft, repeatable=True)

    def wait_for_gate(
        self, gate_id: int, on_progress: Callable[[GateView], object] | None = None
    ) -> GateView:
        """Return once it has ended, whichever way."""
        while (gate := self.gate(gate_id, PROGRESS_EVERY_S)).state == GateState.RUNNING:
            if on_progress:
                on_progress(gate)
        return gate

    def gate(self, gate_id: int, wait_s: float = 0) -> GateView:
        return self.call(GateView, "GET", f"/gates/{gate_id}", params={"wait_s": wait_s})

    def gates(self, league: str) -> Iterator[GateView]:
        """Oldest first."""
        return self.each(GateView, league_path(league, "/gates"))

    def cancel_gate(self, gate_id: int) -> GateView:
        return self.call(GateView, "POST", f"/gates/{gate_id}/cancel", repeatable=True)

    def worst_losses(self, gate_id: int) -> list[MatchView]:
        return self.call(list[MatchView], "GET", f"/gates/{gate_id}/losses")

    def champions(self, league: str) -> list[ChampionView]:
        """Oldest first."""
        return list(self.each(ChampionView, league_path(league, "/champions")))

    def add_webhook(self, draft: WebhookDraft) -> NewWebhook:
        return self.call(NewWebhook, "POST", "/webhooks", body=draft)

    def webhooks(self) -> list[WebhookView]:
        return list(self.each(WebhookView, "/webhooks"))

    def remove_webhook(self, webhook_id: int) -> None:
        self.send("DELETE", f"/webhooks/{webhook_id}")
