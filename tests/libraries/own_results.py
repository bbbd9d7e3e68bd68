"""Plays a match through Matchyard, and the same actions through the library as its manual says."""

import importlib
import warnings

import numpy as np

from matchyard.games.draws import split
from matchyard.games.libraries.episodes import narrow
from matchyard.games.registry import find_game

FIRST = np.zeros(1, np.int64)
ONE_PLAIN_HAND = {"match.hands": 1, "match.opening_moves": 0}


def check_against_library(name, seed, options=None):
    """Every observation, every mask and the returns must be the library's own."""
    setup = find_game(name).setup(ONE_PLAIN_HAND | (options or {}))
    matches, chance, turns = setup.matches(1), np.random.default_rng(seed), []
    matches.reset(FIRST, FIRST + seed)
    while matches.asked.any():
        slots, seats = np.nonzero(matches.asked)
        views, actions = matches.views(slots, seats), np.zeros((1, setup.seats), setup.game.action_dtype)
        actions["action"][0, seats] = [chance.choice(np.flatnonzero(mask)) for mask in views["mask"]]
        turns.append((views, actions["action"][0].tolist()))
        matches.step(actions)
    [episode_seed] = narrow(split(split(split(FIRST + seed, 0), 0), 0))
    replay = _open_spiel if name.startswith("openspiel:") else _petting_zoo
    returns = replay(setup.game.source, episode_seed, turns)
    assert not matches.faults.any()
    np.testing.assert_allclose(matches.outcomes(FIRST).scores[0], returns, atol=1e-8)


def _open_spiel(source, seed, turns):
    from random import Random

    import pyspiel

    parameters = {
        key: pyspiel.game_parameters_from_string(value) if str(value).endswith(")") else value
        for key, value in source.parameters.items()
    }
    kind = pyspiel.load_game(source.target, parameters).get_type()
    draws_itself = kind.chance_mode == pyspiel.GameType.ChanceMode.SAMPLED_STOCHASTIC
    game = pyspiel.load_game(source.target, parameters | ({"rng_seed": seed} if draws_itself else {}))
    state, dice, kind = game.new_initial_state(), Random(seed), game.get_type()
    hides = kind.information == pyspiel.GameType.Information.IMPERFECT_INFORMATION
    recalls = kind.provides_information_state_tensor and (hides or not kind.provides_observation_tensor)

    def roll():
        while state.is_chance_node():
            state.apply_action(pyspiel.sample_action(state.chance_outcomes(), dice.random())[0])

    for views, actions in turns:
        roll()
        for view in views:
            seat = int(view["seat"])
            assert np.flatnonzero(view["mask"]).tolist() == sorted(set(state.legal_actions(seat)))
            if "observation" in views.dtype.names:
                own = state.information_state_tensor(seat) if recalls else state.observation_tensor(seat)
                np.testing.assert_array_equal(view["observation"].ravel(), np.float32(own))
        if state.is_simultaneous_node():
            state.apply_actions(
                [one if state.legal_actions(seat) else -1 for seat, one in enumerate(actions)]
            )
        else:
            assert views["seat"].tolist() == [state.current_player()]
            state.apply_action(actions[state.current_player()])
    roll()
    assert state.is_terminal()
    return state.returns()


def _petting_zoo(source, seed, turns):
    from gymnasium.spaces import flatten

    with warnings.catch_warnings(action="ignore"):
        env = importlib.import_module(source.target).env(**source.parameters)
    env.reset(seed=seed)
    moves = iter((view, actions[view["seat"]]) for views, actions in turns for view in views)
    returns = dict.fromkeys(env.possible_agents, 0.0)
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, _ = env.last()
        returns[agent] += reward
        if terminated or truncated:
            env.step(None)
            continue
        view, action = next(moves)
        assert env.possible_agents[view["seat"]] == agent
        if isinstance(observation, dict):
            np.testing.assert_array_equal(view["observation"], observation["observation"])
            np.testing.assert_array_equal(view["mask"], observation["action_mask"])
        else:
            np.testing.assert_array_equal(
                view["observation"], flatten(env.observation_space(agent), observation)
            )
        env.step(action)
    assert next(moves, None) is None
    return list(returns.values())
