import gc
import os
import signal

import pytest
import structlog
from hypothesis import HealthCheck, settings

from matchyard_cli.startup import OBJECTS_BETWEEN_COLLECTIONS

pytest_plugins = ["tests.yard"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# A server in this process would print its log among the output that a test checks.
structlog.configure(logger_factory=structlog.stdlib.LoggerFactory())

# A developer's own server must never receive a test's uploads.
for name in ("MATCHYARD_URL", "MATCHYARD_TOKEN"):
    os.environ.pop(name, None)

# A shell's background jobs ignore Ctrl-C, and would pass that on to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)


def pytest_collection_finish():
    gc.freeze()  # Or each full collection would walk all of torch, numba and the server.


@pytest.fixture(scope="session", autouse=True)
def private_user_folders(tmp_path_factory):
    """Keep the record of the running server, and the default data folder, away from the developer's."""
    home = tmp_path_factory.mktemp("user")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"):
            patch.setenv(name, str(home / name.lower()))
        yield


def pytest_terminal_summary(terminalreporter):
    if _forbidden_skips(terminalreporter):
        terminalreporter.write_line("MATCHYARD_NO_SKIPS is set, so these skips fail the run.", red=True)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if reporter and _forbidden_skips(reporter):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def _forbidden_skips(reporter):
    return os.environ.get("MATCHYARD_NO_SKIPS") and reporter.stats.get("skipped")
