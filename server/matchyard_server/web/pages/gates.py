"""A league's gates and champions, and one gate's tests."""

from typing import Final

from fastapi import Response

from matchyard_server.dependencies import PathId
from matchyard_server.gates.champions import champion_history
from matchyard_server.gates.losses import worst_losses
from matchyard_server.gates.service import get_gate, recent_gates
from matchyard_server.gates.views import gate_view
from matchyard_server.web.charts import sprt_chart
from matchyard_server.web.visits import Visiting, page_router

GATES_SHOWN: Final = 20

router = page_router()


@router.get("/leagues/{name}/gates")
def gates_page(name: str, visit: Visiting) -> Response:
    league = visit.league(name)
    gates = [gate_view(visit.server, gate) for gate in recent_gates(visit.db, league.id, GATES_SHOWN)]
    return visit.render(
        "gates.html", league=league, gates=gates, champions=champion_history(visit.db, league.id)
    )


@router.get("/gates/{gate_id}")
def gate_page(gate_id: PathId, visit: Visiting) -> Response:
    gate = get_gate(visit.db, gate_id, visit.user)
    view = gate_view(visit.server, gate)
    return visit.render(
        "gate.html",
        league=visit.league(view.league),
        gate=view,
        charts=[sprt_chart(check.sprt) if check.sprt and check.games else None for check in view.checks],
        losses=worst_losses(visit.db, gate) if view.ended_at else [],
    )
