from matchyard_server.events import LeagueChanged
from matchyard_server.features import Feature
from matchyard_server.ratings.backlog import BacklogBuilds
from matchyard_server.ratings.board import note_league_change, refit
from matchyard_server.ratings.challenges import Challenges
from matchyard_server.ratings.ladder import Ladder
from matchyard_server.ratings.routes import router

FEATURE = Feature(
    routers=[router],
    sources=[Challenges(), Ladder(), BacklogBuilds()],
    listeners={LeagueChanged: note_league_change},
    loops=[refit],
    loop_share=0.1,
)
