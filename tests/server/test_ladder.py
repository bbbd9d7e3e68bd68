import pytest


def test_entrants_are_placed_near_their_true_strengths_and_then_the_league_idles(site):
    league, truth = site.league(), {f"bot{number}": 40 * number for number in range(14)}
    for name in truth:
        site.enter(league, name)
    worker = site.worker(truth)

    worker.place(league)

    standings = site.admin.leaderboard(league)
    centre = sum(truth.values()) / len(truth)
    assert [row.elo for row in standings] == sorted((row.elo for row in standings), reverse=True)
    for row in standings:
        assert row.elo_margin < 21
        assert row.elo == pytest.approx(truth[row.name] - centre, abs=70)
