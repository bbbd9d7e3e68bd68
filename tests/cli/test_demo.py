from tests.support import wait_until
from tests.yard import Yard


def test_every_game_plays_and_the_example_run_is_entered(tmp_path):
    with Yard(tmp_path, command="demo") as yard:
        wait_until(lambda: "being placed" in yard.log.read_text(), timeout=280, interval=0.5)

        assert {league.name for league in yard.client.leagues() if league.matches} == {
            "seabed",
            "flappy",
            "halite",
        }
        assert len(yard.client.entrants("seabed", run="example")) >= 4
        assert yard.stop() == 0
