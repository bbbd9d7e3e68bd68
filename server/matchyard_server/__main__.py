"""Runs the server, with its settings from the environment."""

import gc
import logging
import sys
from contextlib import nullcontext
from typing import Final

import uvicorn

from matchyard.client.discovery import announced
from matchyard.errors import MatchyardError
from matchyard.logs import configure_logs
from matchyard_server.app import create_app
from matchyard_server.settings import ServerSettings, read_settings

COULD_NOT_BE_DONE: Final = 2
# A query gives up the interpreter's lock many times, and by default waits 5 ms to get it back each time.
SWITCH_INTERVAL_S: Final = 0.0005
ALLOCATIONS_PER_COLLECTION: Final = 50_000  # One report makes thousands of objects, and no cycles


def serve(settings: ServerSettings) -> None:
    configure_logs(settings.log_json, logging.getLevelNamesMapping()[settings.log_level.upper()])
    app = create_app(settings)
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    gc.freeze()
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    with announced(settings.url, settings.data / "admin.token") if settings.announce else nullcontext():
        uvicorn.run(
            app,
            host=settings.host,
            port=settings.port,
            log_config=None,
            access_log=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=1,
            ws="none",
        )


if __name__ == "__main__":
    try:
        serve(read_settings())
    except MatchyardError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(COULD_NOT_BE_DONE)
