from matchyard_server.features import Feature
from matchyard_server.guard.playoffs import Playoffs
from matchyard_server.guard.routes import router
from matchyard_server.guard.watch import keep_watch, note_snapshot, owed_games

FEATURE = Feature(
    routers=[router],
    sources=[Playoffs()],
    on_snapshot=note_snapshot,
    loops=[keep_watch],
    loop_share=0.05,
    owed_games=owed_games,
)
