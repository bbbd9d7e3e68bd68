from matchyard_server.features import Feature
from matchyard_server.histories.routes import router

FEATURE = Feature(routers=[router])
