import re
import subprocess
import sys

import pytest
from typer.main import get_command

from matchyard.errors import InvalidInputError
from matchyard_cli.main import build_app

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


def test_no_flag_of_any_command_replaces_an_earlier_value():
    root = get_command(build_app())
    waiting, tried = [([], root)], 0
    for words, command in waiting:
        command.callback = None
        waiting += [([*words, name], one) for name, one in getattr(command, "commands", {}).items()]
        for flag in (one for one in command.params if one.param_type_name == "option" and not one.multiple):
            name = flag.opts[0]
            twice = flag.secondary_opts if flag.is_flag else [*"1" * flag.nargs, name, *"2" * flag.nargs]
            if twice:
                tried += 1
                with pytest.raises(InvalidInputError, match=f"{name} .* Leave one out"):
                    root.main([*words, name, *twice])

    assert tried > 100


def test_a_setting_may_be_repeated_but_not_contradicted():
    play = ["play", "flappy", "builtin:hover", "--json", "--json", "--games=1", "--games", 1]

    run_matchyard(*play, "--option", "setting=hard", "--option", "setting=hard")
    refusal = run_matchyard(*play, "--option", "setting=easy", "--option", "setting=hard", expect=2)

    assert "setting is given twice, as 'easy' and 'hard'" in refusal.stderr
