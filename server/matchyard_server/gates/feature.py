from matchyard_server.events import EntrantBuilt, EntrantStopped, WorkerVoided
from matchyard_server.features import Feature
from matchyard_server.gates.builds import GateBuilds
from matchyard_server.gates.judging import advance_gates, wake_gates
from matchyard_server.gates.routes import router
from matchyard_server.gates.source import GateRounds
from matchyard_server.gates.voiding import set_gates_aside

FEATURE = Feature(
    routers=[router],
    sources=[GateBuilds(), GateRounds()],
    listeners={EntrantBuilt: wake_gates, EntrantStopped: wake_gates, WorkerVoided: set_gates_aside},
    loops=[advance_gates],
)
