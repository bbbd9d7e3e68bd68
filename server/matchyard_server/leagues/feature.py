from matchyard_server.features import Feature
from matchyard_server.leagues.routes import router

FEATURE = Feature(routers=[router])
