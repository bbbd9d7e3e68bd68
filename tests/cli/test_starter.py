import pytest

from tests.support import ROOT, run_matchyard


def test_a_starter_is_written_but_never_over_a_file(tmp_path):
    bot = tmp_path / "bot/MyBot.cpp"

    run_matchyard("starter", "halite", bot)
    refusal = run_matchyard("starter", "flappy", bot, expect=2)

    assert bot.read_bytes() == (ROOT / "bots/matchyard_bots/halite/starters/main.cpp").read_bytes()
    assert "exists" in refusal.stderr


@pytest.mark.parametrize(
    ("game", "name", "choices"),
    [("chess", "a.py", "flappy, halite, seabed"), ("seabed", "a.rs", ".cpp or .py")],
)
def test_a_starter_that_we_lack_is_refused_with_the_choices(tmp_path, game, name, choices):
    assert choices in run_matchyard("starter", game, tmp_path / name, expect=2).stderr
