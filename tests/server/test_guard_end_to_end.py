"""The guard as users meet it: on real matches, and on the histories that they bring."""

import json

import numpy as np
import pytest

from matchyard.wire.histories import ImportOptions
from matchyard.wire.leagues import LeagueSettings

from benchmarks import late_rival
from benchmarks.simulated_leagues import imported_history, invent_truth
from tests.support import need_program, outside_data
from tests.yard import yard  # noqa: F401


@pytest.fixture
def client(yard):  # noqa: F811
    return yard.client


@pytest.fixture
def run(yard):  # noqa: F811
    return lambda *arguments: yard.run(*arguments).stdout


@pytest.mark.timeout(900)  # A thousand matches of programs, perhaps on a busy machine
def test_a_rival_that_beats_only_late_checkpoints_in_real_matches_is_named(client, run):
    need_program("gcc")
    league = late_rival.LEAGUE
    before = late_rival.grow_run(client, 3, LeagueSettings(placed_elo=60, exploit_cpu_s=0))
    assert "exploited" not in {one.kind for one in before.findings}

    finding = late_rival.bring_rival(client)

    assert finding.opponents == ["rival"]
    client.wait_until_settled(league)
    picked = json.loads(run("pick", "--league", league, "--run", "ppo", "--budget", 100, "--json"))
    assert picked["by_worst_case"]["step"] <= 2
    assert picked["by_mean"]["fresh_games"] > 0


def test_an_imported_overfitting_run_is_named_in_plain_words_and_picked_before_its_turn(
    client, run, tmp_path
):
    rng = np.random.default_rng(0)
    truth = invent_truth("overfit", rng, 20, 3, loss_elo=250)
    pairs, names = imported_history(truth, rng, "doubling", 600), ["ann", "bob", "cy"]
    names += [f"ppo@{1000 * step}" for step in range(20)]
    lines = [
        json.dumps({"players": [names[first], names[second]], "ranks": ranks})
        for first, second, *counts in zip(
            pairs.first, pairs.second, pairs.wins, pairs.draws, pairs.losses, strict=True
        )
        for ranks, count in zip(([1, 2], [1, 1], [2, 1]), counts, strict=True)
        for _ in range(count)
    ]
    (tmp_path / "history.jsonl").write_text("\n".join(rng.permutation(lines)))
    client.import_history("overfit", tmp_path / "history.jsonl")

    shown = " ".join(run("guard", "--league", "overfit", "--run", "ppo").split())
    picked = run("pick", "--league", "overfit", "--run", "ppo", "--budget", 1000)

    assert shown.startswith(
        f"ppo: go back to step {client.pick('overfit', 'ppo').by_mean.step} ppo's score against"
    )
    assert "OVERFIT" in shown
    assert "only its results were imported" in shown
    assert f"{client.url}/matches/" in shown
    assert (
        truth.field_scores.max() - truth.field_scores[client.pick("overfit", "ppo").by_mean.step // 1000]
        < 0.04
    )
    assert "No fresh games were used" in picked
    curves = client.curves("overfit", "ppo")
    assert curves.own_elo[-1] - curves.outsider_elo[-1] > 250


def test_the_cg_arena_sample_has_one_cycle(client):
    client.import_history("cgarena", outside_data("samples/cgarena/cgarena.db"))

    [finding] = client.guard("cgarena").findings

    assert (finding.kind, sorted(finding.entrants)) == ("cycle", ["paper", "rock", "scissors"])
    assert len(finding.matches) == 3


def test_the_best_soccer_agent_is_shown_to_lose_to_another(client, run):
    client.import_history(
        "soccer", outside_data("samples/crosstables/soccer10.csv"), ImportOptions(games_per_pair=1000)
    )

    best = client.leaderboard("soccer")[0]

    assert (best.name, best.worst_opponent) == ("agent8", "agent1")
    assert best.worst_score == pytest.approx(0.441, abs=0.002)
    assert run("head-to-head", "--league", "soccer", "agent8", "agent1").splitlines()[1].split() == [
        "1",
        "agent8",
        "44%",
    ]


@pytest.mark.parametrize("sample", ["real-2p", "toy-0.4.1", "toy-0.4.1-3p"])
def test_ordinary_psyleague_leagues_raise_nothing(client, sample):
    client.import_history(sample, outside_data(f"samples/psyleague/{sample}"))

    assert client.guard(sample).findings == []
