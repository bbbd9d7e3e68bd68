import pytest

from matchyard.errors import ConflictError, ForbiddenError, InvalidInputError
from matchyard.wire.entrants import Challenge, EntrantChange
from matchyard.wire.leagues import LeagueChange
from matchyard.wire.work import Cause, Failure, Report

from tests.server.conftest import sqlite_only
from tests.support import run_matchyard

ROUGH = {"placing_games": 20, "exploit_cpu_s": 0}


@pytest.fixture
def duel(site):
    """Ann's bot `a` and the host's `b`, both placed."""
    league, ann, worker = site.league(settings=ROUGH), site.user("ann"), site.worker()
    a, b = site.enter(league, "a", ann), site.enter(league, "b")
    worker.place(league)
    return league, ann, worker, a, b


def test_a_retired_entrant_plays_no_match_of_a_queued_challenge(site, duel):
    league, ann, worker, a, _ = duel
    ann.challenge(a.id, Challenge(opponent="b", rounds=100_000))
    job = worker.next_job()

    games = ann.change_entrant(a.id, EntrantChange(retired=True)).games

    assert not worker.run(job).accepted
    assert site.admin.challenges(league) == []
    assert site.admin.claim_job(worker.id) is None
    assert site.admin.entrant(league, "a").games == games


@sqlite_only
def test_a_challenge_is_for_its_bots_owners_who_can_list_and_cancel_it(site, duel):
    league, ann, _, a, b = duel
    bob = site.user("bob")
    with pytest.raises(ForbiddenError):
        bob.challenge(a.id, Challenge(opponent="b"))
    site.admin.challenge(b.id, Challenge(opponent="a", rounds=100_000))

    [listed] = bob.challenges(league)
    with pytest.raises(ForbiddenError):
        bob.cancel_challenge(league, listed.id)
    ann.cancel_challenge(league, listed.id)

    assert (listed.entrant, listed.opponent, listed.asked_by, listed.rounds) == ("b", "a", "admin", 100_000)
    assert bob.challenges(league) == []
    site.admin.change_league(league, LeagueChange(paused=True))
    with pytest.raises(ConflictError, match="paused"):
        ann.challenge(a.id, Challenge(opponent="b"))


@sqlite_only
def test_only_the_host_undoes_the_hosts_retirement(site, duel):
    _, ann, _, a, _ = duel
    site.admin.change_entrant(a.id, EntrantChange(retired=True))
    ann.change_entrant(a.id, EntrantChange(retired=True))

    with pytest.raises(ForbiddenError, match="host retired"):
        ann.change_entrant(a.id, EntrantChange(retired=False))
    site.admin.change_entrant(a.id, EntrantChange(retired=False))

    assert [ann.change_entrant(a.id, EntrantChange(retired=wish)).retired for wish in (True, False)] == [
        True,
        False,
    ]


@sqlite_only
@pytest.mark.parametrize(("theirs", "admins"), [("bot", "bot"), ("ppo@1", "ppo@2")])
def test_an_admins_upload_takes_neither_a_users_name_nor_their_run(site, theirs, admins):
    league = site.league()
    site.enter(league, theirs, site.user("ann"))

    with pytest.raises(ConflictError, match="belongs to someone else"):
        site.enter(league, admins, content=b"other")


def test_renaming_takes_every_version_along_and_never_a_name_in_use(site, duel):
    league, ann, worker, a, _ = duel
    site.enter(league, "a", ann, content=b"second")
    worker.place(league)

    changed = ann.change_entrant(a.id, EntrantChange(name="alpha", description="The first try"))

    assert (changed.name, changed.description) == ("alpha:v1", "The first try")
    assert {row.name for row in site.admin.leaderboard(league)} == {"alpha:v1", "alpha", "b"}
    for name, error in (("b", ConflictError), ("ppo@1", InvalidInputError), ("c:v2", InvalidInputError)):
        with pytest.raises(error):
            ann.change_entrant(a.id, EntrantChange(name=name))


@sqlite_only
def test_what_a_failed_build_quotes_is_shown_to_its_owner_alone(site):
    league, ann, worker = site.league(), site.user("ann"), site.worker()
    entrant = site.enter(league, "bot", ann)
    failure = Failure(cause=Cause.BOT, message="matchyard.toml has the bad line 'key = sesame'")
    worker.client.report_job(worker.next_job().id, Report(worker_id=worker.id, seconds=1, failures=[failure]))
    api = [f"/leagues/{league}/entrants", f"/leagues/{league}/entrants/bot", f"/entrants/{entrant.id}"]
    api.append(f"/leagues/{league}/progress/{entrant.id}")
    pages = [f"{site.url}/leagues/{league}", f"{site.url}/entrants/{entrant.id}"]

    for stranger in (site.http_as(), site.http_as(site.admin.create_token("bob").secret)):
        for address in api + pages:
            assert "sesame" not in stranger.get(address).raise_for_status().text, address
    owner = site.http_as(site.admin.create_token("ann").secret)
    assert all("sesame" in owner.get(address).text for address in api)


@sqlite_only
def test_the_commands_say_that_an_entrant_is_retired(site):
    league = site.league()
    submit = ("submit", "builtin:random", "--league", league, "--name", "coin")
    run_matchyard(*submit, env=site.env)
    site.admin.change_entrant(site.admin.entrant(league, "coin").id, EntrantChange(retired=True))

    assert "stays retired" in run_matchyard(*submit, env=site.env).stderr
    assert "placing, retired" in run_matchyard("entrant", "list", "--league", league, env=site.env).stdout
