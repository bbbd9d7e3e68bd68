"""Trains an exploiter against a bot, and measures on fresh matches how exploitable that shows it to be."""

import io
import math
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
import torch

from matchyard.errors import InvalidInputError
from matchyard.games.interface import Setup, Tensors
from matchyard.results import Fixture, MatchResult, rotations
from matchyard.wire.attacks import Attack, AttackResult, AttackScore
from matchyard.wire.bots import BotKind
from matchyard_arena.arena import Arena
from matchyard_arena.bots import Bot
from matchyard_arena.progress import Progress, ticker
from matchyard_bots.search.tallies import tally_of
from matchyard_training.envs.survey import seats_at_once, single_hands, survey
from matchyard_training.ppo.exploiter import Exploiter
from matchyard_training.ppo.network import Policy, make_policy

TARGET, EXPLOITER = range(2)  # Their numbers among a test's players
FEWEST_TESTS: Final = 8
TRAINED_FOR_EACH_TEST: Final = 4
RECORDED: Final = 24
SHOWN: Final = 4
# A copy of the target would score half. An exploiter that is clearly behind that has found nothing.
WEAKEST_EXPLOITER: Final = 0.45


class Learnt(NamedTuple):
    model: bytes
    matches: int  # Trained on
    test: AttackScore


def attack(
    arena: Arena,
    setup: Setup,
    target: Bot,
    order: Attack,
    state: bytes | None = None,
    seconds: float = math.inf,
    progress: Progress | None = None,
) -> tuple[AttackResult, list[MatchResult]]:
    """Go on from `state` for about `seconds`. The last slice also gives some matches that the target lost."""
    if problem := obstacle(setup):
        return AttackResult(problem=problem), []
    until = time.monotonic() + seconds
    with _one_thread(), Exploiter(arena, setup, target, order.seed, order.warm) as exploiter:
        result = AttackResult(can_warm=exploiter.can_warm)
        if order.warm and not result.can_warm:
            result.problem = f"An exploiter cannot start from the weights of {target.name}."
            return result, []
        if state:
            saved = torch.load(io.BytesIO(state), weights_only=True)
            exploiter.learner.load_weights(saved)
            exploiter.matches = saved["matches"]
        exploiter.learner.on_turn = ticker((), progress, lambda: arena.keep([target]))
        while exploiter.matches < order.budget:
            exploiter.train_wave(exploiter.matches / order.budget, order.budget - exploiter.matches)
            result.done = exploiter.matches
            if time.monotonic() >= until:
                content = io.BytesIO()
                torch.save({**exploiter.learner.weights(), "matches": result.done}, content)
                result.state = content.getvalue()
                return result, []
        result.done, policy = order.budget, exploiter.learner.policy
    result.exploiter = policy.model().SerializeToString()
    result.test, lost = _test(arena, setup, target, policy, order, progress)
    return result, lost


def attack_for(
    arena: Arena, setup: Setup, target: Bot, seconds: float, seed: int, on_spent: Callable[[float], object]
) -> Learnt:
    """For a time instead of a number of matches, and from the target's weights where that is better."""
    if problem := obstacle(setup):
        raise InvalidInputError(problem)
    began = time.monotonic()
    with _one_thread(), Exploiter(arena, setup, target, seed, warm=True) as exploiter:
        while (spent := time.monotonic() - began) < seconds:
            on_spent(spent)
            exploiter.train_wave(spent / seconds)
            arena.keep([target])
    policy = exploiter.learner.policy
    order = Attack(seed=seed, budget=exploiter.matches, warm=exploiter.can_warm)
    test, _ = _test(arena, setup, target, policy, order, None)
    return Learnt(policy.model().SerializeToString(), order.budget, test)


def obstacle(setup: Setup) -> str | None:
    if setup.game.contract is None:
        return f"{setup.game.title} gives networks no tensors to learn from. A plug-in can add observations."
    if setup.seats == 1:
        return "A game with one seat has no place for an exploiter."
    return None


def policy_entropy(arena: Arena, setup: Setup, bot: Bot) -> float | None:
    """Of a network's choices against itself, as a share of that of even choices among the legal ones."""
    if bot.kind != BotKind.ONNX_POLICY:
        return None
    setup, sums = single_hands(setup), np.zeros(2)

    def note(logits: Tensors, masks: Tensors) -> None:
        for name, mask in masks.items():
            offered = np.where(mask, np.nan_to_num(logits[name]).astype(np.float64), -np.inf)[mask.any(-1)]
            chances = torch.from_numpy(offered).softmax(-1)
            sums[:] += float(torch.special.entr(chances).sum()), np.log(mask.sum(-1).clip(1)).sum()

    size = math.ceil(seats_at_once(setup) / setup.seats / math.sqrt(survey(setup).length))
    seeds = setup.game.seeds
    with arena.loop(setup, [bot], size) as loop:
        loop.ledger.on_logits = note
        drawn = np.random.default_rng(0).integers(seeds.start, seeds.stop, size)
        loop.start(np.arange(size), drawn, np.zeros((size, setup.seats), np.int64))
        while loop.matches.asked.any():
            loop.step()
    return min(float(sums[0] / sums[1]), 1) if sums[1] else None


def _test(
    arena: Arena, setup: Setup, target: Bot, policy: Policy, order: Attack, progress: Progress | None
) -> tuple[AttackScore, list[MatchResult]]:
    """The exploiter has one seat, and the target all the others."""
    affordable = order.budget // max(TRAINED_FOR_EACH_TEST, setup.game.hands if setup.game.amounts else 1)
    rounds = math.ceil(min(order.tests, max(affordable, FEWEST_TESTS)) / setup.seats)
    seeds = np.random.default_rng([order.seed, order.budget, 1]).integers(
        setup.game.seeds.start, setup.game.seeds.stop, rounds
    )
    players = (EXPLOITER, *[TARGET] * (setup.seats - 1))
    fixtures = [one for number, seed in enumerate(seeds.tolist()) for one in rotations(seed, players, number)]

    def play(network: Policy, temperature: float, some: list[Fixture]) -> list[MatchResult]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "exploiter.onnx")
            path.write_bytes(network.model().SerializeToString())
            bot = replace(arena.resolve(str(path), setup), temperature=temperature)
        return arena.referee(setup).play([target, bot], some, progress)

    recorded = [replace(one, keep_replay=True) for one in fixtures[:RECORDED]]
    results = play(policy, 0, recorded + fixtures[RECORDED:])
    after, before, doubt = tally_of(results, EXPLOITER), 0.5, 0.0
    if not order.warm:
        untrained = make_policy(policy.network, order.seed)
        start = tally_of(play(untrained, 1, fixtures[: math.ceil(rounds / 4) * setup.seats]), EXPLOITER)
        before, doubt = start.score, start.margin
    helped = after.score - before > math.hypot(after.margin, doubt)
    test = AttackScore(
        score=1 - after.score,
        margin=after.margin,
        games=len(results),
        before=1 - before,
        learnt=helped and after.interval[1] >= WEAKEST_EXPLOITER,
        entropy=policy_entropy(arena, setup, target),
    )
    lost = [one for one in results[:RECORDED] if one.ranks[one.players.index(EXPLOITER)] < max(one.ranks)]
    return test, lost[:SHOWN]


@contextmanager
def _one_thread() -> Iterator[None]:
    """A worker has one core, and the outcome must not depend on how many the machine has."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
