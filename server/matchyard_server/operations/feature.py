from matchyard_server.features import Feature
from matchyard_server.operations.routes import router

FEATURE = Feature(install=lambda app: app.include_router(router))
