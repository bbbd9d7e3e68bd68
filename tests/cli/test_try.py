"""The edit loop, against a real server."""

import json
import shlex

import pytest

from matchyard.networks.initial import initial_policy
from matchyard.wire.entrants import EntrantDraft
from matchyard.wire.matches import MatchView
from matchyard_cli.playing.commands import play_command

from tests.arena.bots import FLAPPY, POLICY, write_files
from tests.arena.external.toys import furnish

# Each says a number made from the seed. The higher the divisor, the more often it says 0.
BOT = "read seed; echo $((seed % {} ? 0 : seed % 97 + 1)) {}\n"


def test_an_edit_is_judged_against_the_last_and_the_best_and_its_losses_play_again(yard, tmp_path):
    def attempt(divisor, note="", expect=0):
        (tmp_path / "bot.sh").write_text(BOT.format(divisor, note))
        return yard.run(
            "try", "bot.sh", "--league=edits", "--max-games=400", cwd=tmp_path, expect=expect
        ).stdout

    referee = 'echo $(echo "${6#seed=}" | $2) $(echo "${6#seed=}" | $4)'
    (furnish(tmp_path) / "referee.sh").write_text(referee)
    yard.run("league", "create", "edits", "--referee=sh referee.sh", "--set=placing_games=8", cwd=tmp_path)

    (tmp_path / "broken.py").write_text("def broken(:")
    assert "cannot play" in yard.run("try", "broken.py", "--league=edits", cwd=tmp_path, expect=1).stdout
    assert "first bot" in attempt(1)
    assert "plays exactly as bot" in attempt(1, "# tidied", expect=1)
    verdict, loss, *_ = attempt(1_000_003, expect=1).splitlines()

    assert verdict.startswith("Not better than bot:v1, your last and best.")
    command = shlex.split(loss.partition("matchyard ")[2])
    again = json.loads(yard.run(*command, "--json", cwd=tmp_path).stdout)
    assert again["ranks"][again["players"].index("bot.sh")] == 2
    listed = json.loads(yard.run("matches", "bot", "--league=edits", "--outcome=lost", "--json").stdout)
    assert listed
    assert all(match["seed"] and match["ranks"][match["players"].index("bot")] == 2 for match in listed)
    (tmp_path / "better.sh").write_text("read seed; echo $((seed % 97 + 2))")
    assert (
        yard.run("try", "better.sh", "--league=edits", cwd=tmp_path)
        .stdout.splitlines()[1]
        .startswith("Better than bot:v1, your best.")
    )


def test_an_entrant_is_never_replayed_as_another_bot(yard, tmp_path):
    def play(*words, expect=0):
        return yard.run("play", "--league=alone", *words, cwd=tmp_path, expect=expect)

    yard.run("league", "create", "alone", "--game=flappy", "--seats=1", "--no-sparring")
    weights = initial_policy(FLAPPY, 0).SerializeToString()
    write_files(tmp_path, {"runtime.py": POLICY, "net.onnx": weights})
    yard.client.add_runtime("own", tmp_path / "runtime.py")
    entrant = yard.client.submit("alone", tmp_path / "net.onnx", EntrantDraft(runtime="own"))
    yard.client.wait_until_placed("alone", entrant.id)

    assert "A runtime plays net" in play("net", expect=2).stderr
    learning = yard.run("exploit", "net", "--league=alone", "--learn", "--minutes=0.01", expect=2)
    assert "A runtime plays net" in learning.stderr
    (tmp_path / "net").mkdir()
    assert "Say net:v1 or ./net." in play("net", expect=2).stderr
    assert "net:v1 " in play("net:v1", "--runtime=runtime.py").stdout


@pytest.mark.parametrize(
    ("seats", "path", "bots"),
    [(2, None, "rival bot"), (2, "bot", "rival ./bot"), (1, None, "bot"), (1, "bot.sh", "bot.sh")],
)
def test_a_printed_command_seats_the_bots_as_play_takes_them(seats, path, bots):
    match = MatchView.model_construct(league="x", entrants=[4, 5], players=["rival", "bot"], seed=7)

    assert play_command(match, seats, 5, path) == f"matchyard play --league x {bots} --seed=7"
