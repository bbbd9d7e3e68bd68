"""Each page's examples, run from top to bottom in a folder of its own, against one server."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from matchyard.wire.leagues import LeagueChange

from tests.docs import scenery
from tests.docs.pages import PAGES, blocks
from tests.docs.rehearsal import QUICK_LEAGUE
from tests.support import ROOT

# Installing, containers and benchmarks are checked elsewhere.
PRELUDE = f"""
matchyard() {{ {shlex.quote(sys.executable)} -m tests.docs.rehearsal "$@"; }}
for program in docker make mvn pip python tensorboard bash; do eval "$program() {{ :; }}"; done
"""
USED_LEAGUE = re.compile(r"""(?:--league |league change |client\.\w+\(")([a-z-]+)""")
MADE_LEAGUE = re.compile(r'(?:league create |league fork \S+ |import \S+ --league |"name": ")([a-z-]+)')


def examples(page):
    """Python that is a whole script. tests/training runs the trainer, whose module is on its page too."""
    return [
        (language, text)
        for language, text in blocks(page, "sh", "python")
        if language == "sh" or ("print(" in text and "from matchyard" in text)
    ]


def rehearse(examples, folder, yard):
    environment = os.environ | yard.env | {"PYTHONPATH": f"{ROOT}{os.pathsep}{folder / 'site'}"}
    scenery.write(folder / "home/.local/share/matchyard/admin.token", yard.token)
    for language, text in examples:
        text = re.sub(r"http://[\d.]+:\d+", yard.url, text).replace("~/", "home/")
        text = text.replace('"game": "seabed"', f'"game": "seabed", "settings": {json.dumps(QUICK_LEAGUE)}')
        command = ["bash", "-exo", "pipefail", "-c", PRELUDE + text]
        done = subprocess.run(
            command if language == "sh" else [sys.executable, "-c", text],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{text}\n{done.stderr[-2000:]}"


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_run(page, yard, tmp_path):
    whole = "\n".join(text for _, text in examples(page))
    used, made = set(USED_LEAGUE.findall(whole)), set(MADE_LEAGUE.findall(whole))
    own = {name: f"{name}-{page.stem.lower()}" for name in used | made}
    scenery.furnish(tmp_path, page)
    for name in used - made:
        scenery.start_league(yard.client, own[name])

    def with_own_leagues(text):
        return re.sub(r"(?<!~/)(?<![\w.-])[a-z-]+(?![\w.])", lambda word: own.get(word[0], word[0]), text)

    try:
        rehearse([(language, with_own_leagues(text)) for language, text in examples(page)], tmp_path, yard)
    finally:
        for league in yard.client.leagues():
            yard.client.change_league(league.name, LeagueChange(paused=True))


@pytest.mark.parametrize("line", ["matchyard up --prot 1", "matchyard leaderboard --league nowhere"])
def test_a_wrong_example_fails(line, yard, tmp_path):
    with pytest.raises(AssertionError, match=r"No such option|no league named"):
        rehearse([("sh", f"{line}\ntrue")], tmp_path, yard)
