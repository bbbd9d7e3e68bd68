import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from matchyard.errors import InvalidInputError, NotFoundError
from matchyard.replays import Replay, Transcript, decode_replay, encode_replay
from matchyard.stats.pairs import count_pairs
from matchyard.stats.ratings import fit_ratings
from matchyard.wire.matches import MatchQuery
from matchyard_server.accounts.service import authenticate
from matchyard_server.histories.entrants import import_entrants
from matchyard_server.leagues.service import find_league
from matchyard_server.matches.columns import MatchColumns, pack, unpack
from matchyard_server.matches.models import Batch, BehaviourSum
from matchyard_server.matches.storage import store_matches
from matchyard_server.ratings.fitting import current_snapshot

FACTS = st.dictionaries(st.text(max_size=3), st.integers() | st.floats(allow_nan=False) | st.text(max_size=3))


def store_history(site, matches=2500):
    """`big` wins on the large maps and `small` on the rest. Returns the league and the entrants' ids."""
    chance, admin = random.Random(matches), authenticate(site.server, site.token)
    if not site.admin.leagues():
        site.league(game=None)
    with site.server.writing() as db:
        league = find_league(db, "spring", admin)
        ids = import_entrants(site.server, db, league, admin, ["big", "small", "third"])
        tables = [chance.sample(list(ids), 2) for _ in range(matches)]
        sizes = [chance.choice([32, 64]) for _ in tables]
        strong = ["big" if size == 64 else "small" for size in sizes]
        ranks = [
            [1 if name == best else chance.randint(1, 3) for name in table]
            for table, best in zip(tables, strong, strict=True)
        ]
        columns = MatchColumns(
            np.array([[ids[name] for name in table] for table in tables]),
            np.array(ranks),
            faults=[[None, "crash"] if number % 100 == 0 else None for number in range(matches)],
            seeds=list(range(matches)),
            facts=[{"size": size, "kind": "wide" if size == 64 else "tight"} for size in sizes],
            seat_facts=[[{"depth": number % 5}, {}] for number in range(matches)],
        )
        store_matches(site.server, db, league, columns, "import")
    return league.name, ids


def test_matches_are_listed_newest_first_and_can_be_narrowed(site):
    league, ids = store_history(site)
    everything = list(site.admin.matches(league))

    def listed(**query):
        return list(site.admin.matches(league, MatchQuery(**query)))

    def rank(match, name):
        return match.ranks[match.players.index(name)]

    duels = [match for match in everything if set(match.players) == {"big", "third"}]
    assert [match.seed for match in everything] == list(range(2499, -1, -1))
    assert listed(entrant=ids["big"], opponent=ids["third"]) == duels
    lost = listed(entrant=ids["big"], opponent=ids["third"], outcome="lost")
    assert lost == [match for match in duels if rank(match, "big") > rank(match, "third")]
    faulted = listed(entrant=ids["small"], outcome="faulted")
    assert faulted == [match for match in everything if match.faults[1] and match.players[1] == "small"] != []
    assert site.admin.match(lost[0].id) == lost[0]
    with pytest.raises(NotFoundError):
        site.admin.match(everything[0].id + 1)


def test_ratings_equal_a_recomputation_from_the_match_log(site):
    league, _ = store_history(site, 700)
    site.admin.leaderboard(league)
    store_history(site, 300)

    rows, log = site.admin.leaderboard(league), list(site.admin.matches(league))

    pairs = count_pairs([match.entrants for match in log], [match.ranks for match in log])
    ratings = fit_ratings(pairs, [row.id for row in rows])
    for row in rows:
        assert row.mu == pytest.approx(ratings.rating(row.id).mu, abs=1e-4)
        assert row.games == sum(row.id in match.entrants for match in log)


def test_reports_that_share_a_transaction_add_up_as_they_would_alone(site):
    admin, rng = authenticate(site.server, site.token), np.random.default_rng(1)
    tables, streams = [[0, 1], [0, 1], [1, 2], [0, 1, 2], [2, 0]], "abaaa"
    rounds = [[first, first, first + 1, first + 1] for first in (0, 0, 2, 4, 6)]
    ranks = [rng.integers(1, 3, (4, len(table))) for table in tables]
    behaviours = [rng.random((4, len(table), 3), np.float32) for table in tables[:-1]] + [None]

    def sums_after(name, transactions):
        site.league(name, game=None)
        for parts in transactions:
            with site.server.writing() as db:
                league = find_league(db, name, admin)
                ids = np.array(list(import_entrants(site.server, db, league, admin, "abc").values()))
                for part in parts:
                    faults = [None, None, None, ["crash"] + [None] * (len(tables[part]) - 1)]
                    seated = np.tile(ids[tables[part]], (4, 1))
                    columns = MatchColumns(
                        seated, ranks[part], faults, rounds=rounds[part], behaviour=behaviours[part]
                    )
                    store_matches(site.server, db, league, columns, "ladder", stream=streams[part])
        snapshot = current_snapshot(site.server, league.id)
        with site.server.reading() as db:
            figures = select(BehaviourSum.matches, BehaviourSum.total, BehaviourSum.squares)
            figures = figures.where(BehaviourSum.entrant_id.in_(ids.tolist()))
            behaviour = db.execute(figures.order_by(BehaviourSum.entrant_id, BehaviourSum.figure)).all()
        tallies = [(entry.games, entry.faults) for entry in snapshot.entrants.values()]
        return np.array(snapshot.pairs.rows())[:, 2:], np.array(tallies), np.array(behaviour)

    together, alone = sums_after("together", [range(5)]), sums_after("alone", [[part] for part in range(5)])

    for merged, expected in zip(together, alone, strict=True):
        assert merged == pytest.approx(expected)
    first_figure = np.concatenate([behaviours[part][:3, 0, 0] for part in (0, 1, 3)])
    assert together[1].tolist() == [[16, 3], [16, 1], [12, 1]]
    assert together[2][0] == pytest.approx([9, first_figure.sum(), (first_figure**2).sum()])


def test_the_leaderboard_can_be_filtered_by_the_facts_of_matches(site):
    league, _ = store_history(site, 1200)

    def best_and_matches(*where):
        rows = site.admin.leaderboard(league, where)
        return rows[0].name, sum(row.games for row in rows) // 2

    (wide_best, wide), (tight_best, tight) = best_and_matches("size >= 48"), best_and_matches("kind=tight")
    assert (wide_best, tight_best, wide + tight) == ("big", "small", 1200)
    assert best_and_matches("depth=0")[1] == 240
    assert site.admin.leaderboard(league, ["size>48", "kind!=wide"]) == []
    store_history(site, 100)
    assert best_and_matches("size >= 48")[1] + best_and_matches("kind=tight")[1] == 1300
    for condition, cause in (
        ("sise>1", "There are: depth, kind, seats, size"),
        ("size", "Expected a condition"),
    ):
        with pytest.raises(InvalidInputError, match=cause):
            site.admin.leaderboard(league, [condition])


def with_replays(names, result):
    seats = [
        Transcript(stderr=[f"{name}'s secret {random.Random(result.seed).randbytes(500).hex()}"])
        for name in names
    ]
    result.replay = encode_replay(
        Replay(game="flappy", rules_version=1, options={}, seed=1, scores=[], seats=seats)
    )


def test_replays_stay_within_their_budget_and_the_newest_are_kept(start_site):
    site = start_site(replay_budget_mb=0.02)
    league, worker = site.league(settings={"placed_elo": 60}), site.worker()
    site.enter(league, "a"), site.enter(league, "b")
    worker.on_result = with_replays

    worker.place(league)

    matches = list(site.admin.matches(league))
    kept = [match for match in matches if match.has_replay]
    assert kept == matches[: len(kept)]
    assert 0.018 < sum(len(site.admin.replay(match.id)) for match in kept) / 2**20 <= 0.02
    with pytest.raises(NotFoundError, match="not kept"):
        site.admin.replay(matches[-1].id)


def test_a_replay_shows_each_reader_only_their_own_stderr(site):
    league, ann, worker = site.league(), site.user("ann"), site.worker()
    site.enter(league, "mine", ann), site.enter(league, "theirs", site.user("bob"))
    worker.on_result = with_replays
    match = worker.work_until(lambda: next(site.admin.matches(league), None))

    def owners_shown(client):
        return sorted(
            text.partition("'")[0]
            for seat in decode_replay(client.replay(match.id)).seats
            for text in seat.stderr
        )

    assert [owners_shown(reader) for reader in (site.client(), ann, site.admin)] == [
        [],
        ["mine"],
        ["mine", "theirs"],
    ]


@pytest.mark.parametrize("same_moves", [True, False])
def test_a_rerun_is_unrated_and_is_the_originals_replay_only_if_every_move_is_the_same(site, same_moves):
    league, worker = site.league(settings={"placing_games": 20}), site.worker()
    worker.performances = lambda names, seed: [seed % 7, len(names[1])]
    worker.on_result = lambda names, result: setattr(result, "digest", result.seed)
    site.enter(league, "a"), site.enter(league, "bb")
    worker.place(league)
    worker.work_until(lambda: not site.admin.status().queued_jobs)
    match, rated = next(site.admin.matches(league)), site.admin.league(league).matches

    def play_again(names, result):
        with_replays(names, result)
        result.digest = result.seed + (not same_moves)

    worker.on_result = play_again
    site.http.post(f"/matches/{match.id}/reruns").raise_for_status()
    (again,) = worker.work_until(
        lambda: list(site.admin.matches(league, MatchQuery(kind="rerun", stream=str(match.id))))
    )

    assert (again.seed, again.players, again.scores) == (match.seed, match.players, match.scores)
    assert (again.rated, again.has_replay) == (False, True)
    assert site.admin.match(match.id).has_replay == same_moves
    assert site.admin.league(league).matches == rated


@given(
    st.lists(
        st.tuples(st.none() | st.integers(-(2**63), 2**63 - 1), FACTS, st.none() | st.text(min_size=1)),
        min_size=1,
    )
)
def test_a_batch_gives_back_what_was_packed(rows):
    seeds, facts, reasons = map(list, zip(*rows, strict=True))
    seating = np.arange(2 * len(rows)).reshape(-1, 2)
    matches = MatchColumns(seating, seating % 3, [[None, reason] for reason in reasons], seeds, facts=facts)

    read = unpack(Batch(size=len(rows), **pack(matches)))

    assert (read.entrants.tolist(), read.ranks.tolist()) == (seating.tolist(), (seating % 3).tolist())
    assert (read.seeds or [None] * len(rows), read.facts or [{}] * len(rows)) == (seeds, facts)
    assert read.faulted[:, 1].tolist() == list(map(bool, reasons))
