"""Holds one environment of a library, and steps a batch of its episodes on request."""

import dataclasses
import faulthandler
import gc
import mmap
import signal
from functools import partial
from typing import Any, Final

from matchyard.errors import InvalidInputError, RefereeError
from matchyard.games.libraries.environment import Environment, Source
from matchyard.games.libraries.episodes import LocalEpisodes, guarded
from matchyard.games.libraries.survey import survey
from matchyard_arena.hosts.channel import serve

OBJECTS_BETWEEN_COLLECTIONS: Final = 50_000  # Each step makes thousands of lists, and no cycles.


class EnvironmentHost:
    _environment: Environment
    _episodes: LocalEpisodes

    def handle(self, request: dict[str, Any], shared: mmap.mmap) -> object:
        """The alarm ends this process, and each sign of progress puts it off."""
        self._put_off_alarm = partial(signal.setitimer, signal.ITIMER_REAL, request["limit_s"])
        self._put_off_alarm()
        try:
            with guarded():
                return {"result": self._call(request["call"], request["arguments"], shared)}
        except InvalidInputError as error:
            return {"invalid": str(error)}
        except RefereeError as error:
            return {"failed": str(error), "log": error.log}
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _call(self, name: str, arguments: list[Any], shared: mmap.mmap) -> object:
        match name:
            case "open":
                self._environment = Source(**arguments[0]).open()
                self._environment.note_progress = lambda: self._put_off_alarm()
                return self._environment.parameters
            case "survey":
                return dataclasses.asdict(survey(self._environment))
            case "batch":
                size, self._environment.reseeds = arguments
                self._environment.filming = False
                self._episodes = LocalEpisodes(self._environment, size, shared)
                return None
        return getattr(self._episodes, name)(*arguments)


if __name__ == "__main__":
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    faulthandler.enable()
    faulthandler.register(signal.SIGALRM, chain=True)  # It prints where the environment hangs.
    serve(EnvironmentHost().handle)
