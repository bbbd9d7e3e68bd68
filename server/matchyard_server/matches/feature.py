from matchyard_server.features import Feature
from matchyard_server.matches.reruns import Reruns
from matchyard_server.matches.routes import router

FEATURE = Feature(routers=[router], sources=[Reruns()])
