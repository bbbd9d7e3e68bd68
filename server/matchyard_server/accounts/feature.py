from matchyard_server.accounts.routes import router
from matchyard_server.features import Feature

FEATURE = Feature(routers=[router])
