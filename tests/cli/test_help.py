import re
import subprocess
import sys

from tests.support import run_matchyard

SCRIPTED = """up demo play league runtime submit watch leaderboard import guard pick gate
policy pack train exploit tune"""


def test_help_lists_every_command_that_users_script_against():
    listed = re.findall(r"^  ([a-z-]+)  ", run_matchyard("--help").stdout, re.MULTILINE)

    assert set(SCRIPTED.split()) <= set(listed)


def test_gathering_the_commands_loads_no_heavy_library():
    script = "import sys; from matchyard_cli.main import build_app; build_app(); print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert not {"httpx", "numba", "numpy", "pydantic", "rich", "sqlalchemy"} & set(loaded)


def test_a_command_that_calls_the_server_does_not_load_httpxs_own_command_line():
    command = [sys.executable, "-X", "importtime", "-m", "matchyard_cli", "status"]

    imports = subprocess.run(command, capture_output=True, text=True).stderr

    assert "httpx._client" in imports
    assert "pygments" not in imports
