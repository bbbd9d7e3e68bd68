"""How the rounds that a league wants become jobs and seeds."""

import pytest
from sqlalchemy import select

from matchyard.wire.entrants import Challenge
from matchyard_server.scheduling.models import Job

from tests.server.conftest import sqlite_only

pytestmark = sqlite_only


def seeds_a_round(job):
    fixtures = job.fixtures()
    assert [one.players[::-1] for one in fixtures[::2]] == [one.players for one in fixtures[1::2]]
    return len({one.seed for one in fixtures}) / len({one.round for one in fixtures})


def place_and_challenge(site, worker, game, rounds):
    """The ladder's jobs, and the challenge's."""
    league = site.league(game=game, settings={"exploit_cpu_s": 0, "placed_elo": 80})
    entrant, _ = (site.enter(league, name) for name in ("one", "other"))
    worker.place(league)
    site.admin.challenge(entrant.id, Challenge(opponent="other", rounds=rounds))
    worker.work_until(lambda: not site.http.get(f"/leagues/{league}/challenges").json())
    with site.server.reading() as db:
        kinds = dict(db.execute(select(Job.id, Job.kind)).all())
    return ([job for job in worker.jobs if kinds[job.id] == kind] for kind in ("ladder", "challenge"))


@pytest.mark.parametrize(("game", "seeds"), [("seabed", 2), ("flappy", 1)])
def test_only_the_ladder_of_a_mirrored_game_draws_a_seed_for_each_match(site, game, seeds):
    ladder, challenge = place_and_challenge(site, site.worker(), game, rounds=20)

    assert set(map(seeds_a_round, ladder)) == {seeds}
    assert set(map(seeds_a_round, challenge)) == {1}


def test_work_for_three_jobs_is_cut_in_four_for_two_workers(site):
    worker, _ = site.worker(), site.worker()
    rounds = round(2.7 * site.settings.job_s / (2 * worker.match_s))

    _, challenge = place_and_challenge(site, worker, "flappy", rounds)

    assert len(challenge[0].fixtures()) / 2 == pytest.approx(rounds / 4, abs=1)
