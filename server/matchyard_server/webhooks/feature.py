from matchyard_server.events import EntrantPlaced, FindingRaised
from matchyard_server.features import Feature
from matchyard_server.gates.lifecycle import GateEnded
from matchyard_server.webhooks import service
from matchyard_server.webhooks.delivery import deliver_due
from matchyard_server.webhooks.routes import router

FEATURE = Feature(
    routers=[router],
    listeners={
        GateEnded: service.tell_of_gate,
        EntrantPlaced: service.tell_of_placing,
        FindingRaised: service.tell_of_finding,
    },
    loops=[deliver_due],
)
