"""A league's gates and champions, and one gate's tests."""

from typing import Final

from fastapi import Response

from matchyard_server.dependencies import Cursor, PathId
from matchyard_server.gates.service import get_gate, recent_gates
from matchyard_server.gates.views import champion_history, gate_view, worst_losses
from matchyard_server.web.charts import sprt_chart
from matchyard_server.web.visits import Visiting, page_router

GATES_SHOWN: Final = 20

router = page_router()


@router.get("/leagues/{name}/gates")
def gates_page(name: str, visit: Visiting, cursor: Cursor = None) -> Response:
    league = visit.league(name)
    gates = recent_gates(visit.db, league.id, GATES_SHOWN + 1, before=cursor)
    return visit.render(
        "gates.html",
        league=league,
        gates=[gate_view(visit.server, gate) for gate in gates[:GATES_SHOWN]],
        cursor=cursor,
        older=gates[GATES_SHOWN - 1].id if len(gates) > GATES_SHOWN else None,
        champions=champion_history(visit.db, league.id),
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
