"""Every game of OpenSpiel and of PettingZoo's classic set: how it plays, or why it is refused."""

import argparse
import pkgutil
import re
import sys
from collections import Counter
from importlib import import_module

from matchyard.errors import MatchyardError
from matchyard.replays import decode_replay, simulate
from matchyard_arena.arena import Arena
from matchyard_arena.series import series
from matchyard_bots.registry import sparring_partners

from tests.libraries.own_results import check_against_library

SEEDS = 2
# These make a game of another, so they have nothing to play by default.
OPTIONS = {
    "openspiel:add_noise": {"game": "kuhn_poker()", "epsilon": 0.1, "seed": 1},
    "openspiel:cached_tree": {"game": "kuhn_poker()"},
    "openspiel:misere": {"game": "tic_tac_toe()"},
    "openspiel:normal_form_extensive_game": {"game": "kuhn_poker()"},
    "openspiel:repeated_game": {"stage_game": "matrix_rps()", "num_repetitions": 10},
    "openspiel:repeated_poker": {
        "universal_poker_game_string": "universal_poker()",
        "max_num_hands": 3,
        "reset_stacks": True,
        "rotate_dealer": True,
    },
    "openspiel:restricted_nash_response": {"game": "kuhn_poker()"},
    "openspiel:start_at": {"game": "tic_tac_toe()", "history": "4;0"},
    "openspiel:turn_based_simultaneous_game": {"game": "goofspiel(num_cards=4)"},
    "openspiel:zerosum": {"game": "matrix_pd()"},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for the games' names")
    only = re.compile(parser.parse_args().only)
    print("| Game | Seats | Observation | Actions | Temperature | Hands | Opening moves | Partners |")
    print("| --- " * 8 + "|")
    counts = Counter[tuple[str, str]]()
    with Arena() as arena:
        for name in filter(only.search, every_game()):
            outcome, cells = try_game(arena, name)
            counts[name.partition(":")[0], outcome] += 1
            print(f"| {name} | {' | '.join(map(str, cells))} |", flush=True)
    for (library, outcome), count in sorted(counts.items()):
        print(f"{library}: {count} {outcome}")
    sys.exit(any(outcome == "FAIL" for _, outcome in counts))


def every_game() -> list[str]:
    import pettingzoo.classic
    import pyspiel

    import_module("open_spiel.python.games")
    modules = (module.name for module in pkgutil.iter_modules(pettingzoo.classic.__path__))
    classic = [f"pettingzoo:pettingzoo.classic.{name}" for name in modules if re.search(r"_v\d+$", name)]
    return [*(f"openspiel:{name}" for name in sorted(pyspiel.registered_names())), *classic]


def try_game(arena: Arena, name: str) -> tuple[str, list[object]]:
    """Partners play in the sandbox, a replay is drawn, and random matches must equal the library's own."""
    options = OPTIONS.get(name, {})
    try:
        setup = arena.setup(name, options)
    except MatchyardError as error:
        return "are refused", [f"Refused. {error}"]
    game, partners = setup.game, [partner.name for partner in sparring_partners(setup)]
    try:
        bots = [arena.resolve(f"builtin:{one}", setup) for one in (partners[:2] * 4)[: setup.seats]]
        results = arena.referee(setup).play(bots, series(game.seeds, 1, setup.seats, 2, keep_replays=True))
        assert not any(fault for result in results for fault in result.faults), results
        simulate(decode_replay(results[0].replay), setup)
        for seed in range(SEEDS):
            check_against_library(name, seed, options)
    except Exception as error:
        return "FAIL", [f"FAILED with {type(error).__name__}: {' '.join(str(error).split())[:300]}"]
    _, shape, actions = game.survey.layout
    traits = [f"{game.default_temperature:g}", game.hands, game.opening_moves]
    return "play", [setup.seats, shape or "text", actions, *traits, " ".join(partners)]


if __name__ == "__main__":
    main()
