from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request, status
from sqlalchemy import select

from matchyard.wire.common import Page
from matchyard.wire.gates import ChampionView, GateDraft, GateView
from matchyard.wire.matches import MatchView
from matchyard_server.accounts.dependencies import Caller, SignedIn
from matchyard_server.dependencies import (
    DEFAULT_PAGE_SIZE,
    App,
    Cursor,
    Db,
    Limit,
    PathId,
    WaitSeconds,
    page_of,
    view_at_end,
)
from matchyard_server.gates import service
from matchyard_server.gates.champions import current_reign
from matchyard_server.gates.machine import topic_of
from matchyard_server.gates.models import Gate, Reign
from matchyard_server.gates.views import champion_view, gate_view, worst_losses
from matchyard_server.leagues.dependencies import VisibleLeague
from matchyard_server.ratings.fitting import current_snapshot

router = APIRouter(tags=["gates"])


async def _presenter(request: Request, server: App) -> Callable[[Gate], GateView]:
    return partial(gate_view, server, reached_at=str(request.base_url))


Present = Annotated[Callable[[Gate], GateView], Depends(_presenter)]


@router.post("/leagues/{league}/gates", status_code=status.HTTP_201_CREATED)
def open_gate(
    league: VisibleLeague, draft: GateDraft, server: App, user: SignedIn, present: Present
) -> GateView:
    """For the bot's owner. The same bot under the same rules gets its earlier gate, resumed if undecided."""
    snapshot = current_snapshot(server, league.id)
    with server.writing() as db:
        return present(service.open_gate(server, db, snapshot, draft, user))


@router.get("/leagues/{league}/gates")
def list_gates(
    league: VisibleLeague, db: Db, present: Present, cursor: Cursor = None, limit: Limit = DEFAULT_PAGE_SIZE
) -> Page[GateView]:
    """Oldest first."""
    gates = select(Gate).filter_by(league_id=league.id)
    return page_of(db, gates, Gate.id, present, cursor, limit)


@router.get("/gates/{gate_id}")
async def get_gate(
    gate_id: PathId, server: App, user: Caller, present: Present, wait_s: WaitSeconds = 0
) -> GateView:
    """Answers as soon as the gate has ended, and otherwise after `wait_s`."""
    find = partial(service.get_gate, gate_id=gate_id, user=user)
    return await view_at_end(server, topic_of(gate_id), find, lambda _, gate: present(gate), wait_s)


@router.post("/gates/{gate_id}/cancel")
def cancel_gate(gate_id: PathId, server: App, user: SignedIn, present: Present) -> GateView:
    """For whoever opened it, the league's owner or an admin. A gate that has ended stays as it is."""
    with server.writing() as db:
        gate = service.get_gate(db, gate_id, user)
        service.cancel_gate(server, db, gate, user)
        return present(gate)


@router.get("/gates/{gate_id}/losses")
def list_worst_losses(gate_id: PathId, db: Db, user: Caller) -> list[MatchView]:
    """Up to five of the candidate's losses: faults first, then the widest margins."""
    return worst_losses(db, service.get_gate(db, gate_id, user))


@router.get("/leagues/{league}/champions")
def list_champions(
    league: VisibleLeague, db: Db, cursor: Cursor = None, limit: Limit = DEFAULT_PAGE_SIZE
) -> Page[ChampionView]:
    """Every reign, oldest first. `current` marks the one that holds the title."""
    present = partial(champion_view, current=current_reign(db, league.id))
    return page_of(db, select(Reign).filter_by(league_id=league.id), Reign.id, present, cursor, limit)
