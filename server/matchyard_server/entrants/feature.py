from matchyard_server.entrants.builds import Builds, CheckpointBuilds, retry_stalled_builds
from matchyard_server.entrants.routes import router
from matchyard_server.entrants.uploads import enter_sparring_partners
from matchyard_server.events import LeagueCreated, WorkerJoined
from matchyard_server.features import Feature

FEATURE = Feature(
    routers=[router],
    sources=[Builds(), CheckpointBuilds()],
    listeners={LeagueCreated: enter_sparring_partners, WorkerJoined: retry_stalled_builds},
)
