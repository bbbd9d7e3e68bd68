from matchyard_server.features import Feature
from matchyard_server.scheduling.routes import reports, router
from matchyard_server.scheduling.scheduler import schedule

FEATURE = Feature(
    routers=[router, reports],
    on_snapshot=lambda server, _: server.wake(schedule),
    loops=[schedule],
    loop_share=0.4,
)
