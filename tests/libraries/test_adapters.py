"""The adapters, in this process."""

import random
from importlib.metadata import PackageNotFoundError

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matchyard.errors import InvalidInputError, RefereeError
from matchyard.games.conformance import check_game
from matchyard.games.libraries import game as library_game
from matchyard.games.libraries.environment import Source
from matchyard.games.registry import find_game, rules_versions
from matchyard_bots.registry import builtins_of, sparring_partners
from matchyard_training.envs.batched import BatchedEnv

from tests.libraries.environments import auction, sticks
from tests.libraries.own_results import check_against_library

CLASSIC = "pettingzoo:pettingzoo.classic."
KINDS = [
    *(f"openspiel:{name}" for name in ("connect_four", "leduc_poker", "goofspiel", "negotiation", "tarok")),
    *(CLASSIC + name for name in ("tictactoe_v3", "rps_v2", "leduc_holdem_v4")),
]


@pytest.mark.parametrize("name", KINDS)
@settings(max_examples=3)
@given(seed=st.integers(0, 2**63 - 1))
def test_tensors_and_results_are_the_librarys_own(name, seed):
    check_against_library(name, seed)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("openspiel:tic_tac_toe", {}),
        ("openspiel:kuhn_poker", {"match.hands": 4}),
        (CLASSIC + "rps_v2", {"match.hands": 1}),
    ],
)
def test_a_library_game_keeps_the_contract_of_the_interface(name, options):
    check_game(find_game(name), builtins_of(name)["random"], options)


@pytest.mark.parametrize(
    ("name", "temperature", "hands", "opening_moves"),
    [
        ("openspiel:connect_four", 0, 1, 4),
        ("openspiel:pig", 0, 1, 0),
        ("openspiel:phantom_ttt", 1, 1, 0),
        ("openspiel:oshi_zumo", 1, 1, 0),
        ("openspiel:leduc_poker", 1, 100, 0),
        (CLASSIC + "connect_four_v3", 0, 1, 4),
        (CLASSIC + "texas_holdem_v4", 1, 100, 0),
    ],
)
def test_the_defaults_follow_from_the_kind_of_game(name, temperature, hands, opening_moves):
    game = find_game(name).setup().game

    assert (game.default_temperature, game.hands, game.opening_moves) == (temperature, hands, opening_moves)


def test_options_get_the_librarys_types_and_come_back_the_same():
    setup = find_game("openspiel:goofspiel").setup(
        {"num_cards": "4", "imp_info": "True", "match.hands": "3"}, 3
    )
    options = setup.options.model_dump(mode="json")

    assert options == {
        "num_cards": 4,
        "imp_info": True,
        "players": 3,
        "match.hands": 3,
        "match.opening_moves": 0,
        "match.temperature": 1,
    }
    assert setup.game.contract.outputs == {"action": (4,)}
    assert find_game("openspiel:goofspiel").setup(options) == setup


@pytest.mark.parametrize(
    ("name", "options", "seats", "cause"),
    [
        ("openspiel:conect_four", {}, None, "no game named 'conect_four'. Similar names: connect_four"),
        ("openspiel:go(board_size=9)", {}, None, "--option K=V"),
        ("openspiel:liars_dice", {"sides": 5}, None, "'sides' is unknown .*dice_sides"),
        ("openspiel:liars_dice", {"dice_sides": "five"}, None, "dice_sides='five' is not of the type int"),
        ("openspiel:connect_four", {"match.hand": 5}, None, "'hand' is unknown"),
        ("openspiel:connect_four", {}, 3, "is for 2 bots with these options, not 3"),
        ("openspiel:kuhn_poker", {"players": 5}, None, "5 seats"),
        ("openspiel:tiny_hanabi", {}, None, "is cooperative"),
        ("openspiel:lewis_signaling", {}, None, "is cooperative"),
        ("openspiel:mfg_garnet", {}, None, "mean-field"),
        (CLASSIC + "connect_five_v1", {}, None, "cannot be imported"),
        (CLASSIC + "rps_v2", {"cycles": 3}, None, "unexpected keyword argument 'cycles'"),
        (CLASSIC + "rps_v2", {"max_cycles": "many"}, None, "max_cycles='many' is not of the type int"),
        ("pettingzoo:json", {}, None, r"neither env\(\) nor parallel_env\(\)"),
        ("gym:pong", {}, None, "no library named 'gym'"),
    ],
)
def test_a_game_that_cannot_be_played_is_refused_with_the_reason(name, options, seats, cause):
    with pytest.raises(InvalidInputError, match=cause):
        find_game(name).setup(options, seats)


def test_without_a_library_the_message_says_what_to_install(monkeypatch):
    def missing(distribution):
        raise PackageNotFoundError(distribution)

    assert rules_versions()["openspiel"] >= 2_000_000
    monkeypatch.setattr(library_game, "version", missing)
    monkeypatch.setattr(library_game, "rules_version_of", library_game.rules_version_of.__wrapped__)

    assert "openspiel" not in rules_versions()
    with pytest.raises(InvalidInputError, match=r"pip install 'open_spiel>=[\d.]+'$"):
        find_game("openspiel:chess")


def test_a_dictionary_is_flattened_and_a_mask_may_come_in_the_info(tmp_path):
    setup = find_game(sticks(tmp_path)).setup({"sticks": "2", "match.opening_moves": 0})
    matches, first = setup.matches(1), np.zeros(1, np.int64)
    matches.reset(first, first)
    view = matches.views(first, first)[0]
    matches.step(
        np.array([[(1,), (0,)]], setup.game.action_dtype)
    )  # The space starts at 1, so this takes two.

    assert view["observation"].tolist() == [0, *np.eye(40)[2]]
    assert view["mask"].tolist() == [True, True, False]
    assert matches.outcomes(first).scores.tolist() == [[1, -1]]


def test_parallel_agents_may_have_their_own_spaces_and_leave_early(tmp_path):
    setup = find_game(auction(tmp_path)).setup({"match.hands": 3})
    matches, first, asked = setup.matches(1), np.zeros(1, np.int64), []
    matches.reset(first, first)
    views = matches.views(first.repeat(3), np.arange(3))
    while matches.asked.any():
        asked.append(int(matches.asked.sum()))
        matches.step(np.array([[(2,), (1,), (3,)]], setup.game.action_dtype))

    assert views["mask"].sum(axis=1).tolist() == [3, 3, 4]
    assert asked == [3, 3, 2, 2, 2] * 3
    assert matches.outcomes(first).scores.tolist() == [[0.9, 0, 0.6]]


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"actions": "spaces.Box(0, 1, (1,))"}, InvalidInputError, "Only a Discrete space"),
        ({"reward": "self.round == 1"}, InvalidInputError, "is cooperative"),
        ({"reward": "float('nan')"}, RefereeError, "not a finite number"),
    ],
)
def test_an_environment_that_cannot_be_rated_is_refused(tmp_path, changes, error, cause):
    with pytest.raises(error, match=cause):
        find_game(auction(tmp_path, **changes)).setup()


def test_an_environment_that_draws_from_the_global_generators_still_repeats(tmp_path):
    name = sticks(
        tmp_path,
        reset="self.sticks += np.random.randint(9)",
        step="self.sticks -= self.sticks > 5 and random.random() < 0.5",
    )

    setup = find_game(name).setup()
    check_game(find_game(name), builtins_of(name)["random"])

    assert setup.game.opening_moves == 0


def test_an_environment_with_a_generator_that_nobody_seeds_is_refused(tmp_path):
    name = sticks(
        tmp_path,
        step="self.sticks -= self.sticks > 5 and int(np.random.default_rng().integers(4))",
        reset="self.sticks = 39",
    )

    with pytest.raises(InvalidInputError, match="does not repeat"):
        find_game(name).setup()


@pytest.mark.parametrize(
    ("name", "partners"),
    [
        ("openspiel:connect_four", "random mcts10 mcts50 mcts250"),
        ("openspiel:leduc_poker", "random mcts10"),
        ("openspiel:chess", "random"),  # A match would take minutes.
        ("openspiel:phantom_ttt", "random"),
        (CLASSIC + "tictactoe_v3", "random"),
    ],
)
def test_a_league_starts_with_the_partners_that_are_fair_and_quick(name, partners):
    assert [partner.name for partner in sparring_partners(find_game(name).setup())] == partners.split()


def test_a_search_gives_the_same_whatever_its_seat_cannot_see():
    from matchyard.games.libraries.openspiel import RESAMPLED

    chance = random.Random(0)
    for name in sorted(RESAMPLED):
        environment = Source("openspiel", name).open()
        for seed in range(6):
            environment.reset([0], [seed])
            environment.look([0], observe=False)
            state = environment._states[0]
            environment._states[1] = state.resample_from_infostate(state.current_player(), chance.random)

            assert environment.search(0, 10, seed) == environment.search(1, 10, seed), name


def test_a_learner_meets_only_legal_choices_and_both_results():
    with BatchedEnv(find_game("openspiel:tic_tac_toe").setup(), 16, opponents={"builtin:random": 1}) as env:
        step, results = env.reset(0), set()
        for _ in range(40):
            assert step.inputs["observation"].shape == (16, 3, 3, 3)
            step = env.step({"action": step.masks["action"].argmax(axis=1)})
            results.update(step.results[step.ended].tolist())

    assert results >= {-1, 1}
