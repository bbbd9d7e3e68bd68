"""The edit loop, against a real server."""

import json
import shlex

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
