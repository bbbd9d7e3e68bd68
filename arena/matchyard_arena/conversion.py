"""Converts a torch network to ONNX, once on each machine, so that it plays with no torch process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final

import numpy as np

from matchyard.errors import UnplayableBotError
from matchyard.games.interface import Fault, Setup, Tensors
from matchyard.wire.bots import BotKind
from matchyard_arena.bots import Bot
from matchyard_arena.cache import BotCache
from matchyard_arena.conversation import Failure
from matchyard_arena.hosts.channel import SHARED_BYTES
from matchyard_arena.loop import OPEN, MatchLoop
from matchyard_arena.players.onnx_contract import contract_of
from matchyard_arena.players.onnx_policies import OnnxPlayer
from matchyard_arena.players.onnx_sessions import OnnxSessions
from matchyard_arena.players.policy_processes import (
    LOAD_LIMIT_S,
    Checkpoint,
    PolicyProcess,
    PolicyProcesses,
    checkpoint_of,
)
from matchyard_arena.players.python_policies import network_inputs, run_network
from matchyard_arena.trials import trial_seeds

CONVERSION_FORMAT: Final = 1  # Raise it when the same network would now be converted differently.
MODEL: Final = "network.onnx"
LOG: Final = "log.txt"
CHECK_MATCHES: Final = 8
CHECK_TURNS: Final = 40
CHECK_TEMPERATURES: Final = (0.0, 1.0, 1e3)  # From its own play to random play
TOLERANCE: Final = 1e-4  # Of the largest logit


@dataclass(frozen=True)
class Converter:
    cache: BotCache
    processes: PolicyProcesses
    sessions: OnnxSessions
    open_loop: Callable[[Setup, Sequence[Bot], int], MatchLoop]

    def converted(self, bot: Bot, setup: Setup) -> Bot:
        """An ONNX policy that gives the same logits, or else `bot` with the reason in its log."""
        contract_of(setup.game)
        checkpoint = checkpoint_of(bot, setup)
        # With the owner, because one's pickle can change what a process makes of the next.
        key = (
            CONVERSION_FORMAT,
            setup.game.name,
            checkpoint.request,
            bot.weights,
            bot.folder,
            bot.command,
            bot.owner,
        )
        entry = self.cache.entry(
            f"conversion {key}", lambda draft: self._convert(bot, checkpoint, setup, draft)
        )
        log = (entry / LOG).read_text()
        if not (entry / MODEL).exists():
            return replace(bot, log=log)
        return replace(_onnx_policy(bot, entry / MODEL), log=log)

    def _convert(self, bot: Bot, checkpoint: Checkpoint, setup: Setup, draft: Path) -> None:
        process = self.processes.take(checkpoint, None)
        if isinstance(process, Failure):
            raise _refusal(process)
        try:
            reason = _export(process, checkpoint, draft / MODEL) or self._difference(
                _onnx_policy(bot, draft / MODEL), process, checkpoint, setup
            )
        finally:
            self.processes.release(process, checkpoint)
        if reason:
            (draft / MODEL).unlink(missing_ok=True)
            log = f"It plays in torch, which is slower, because it could not be converted to ONNX: {reason}."
        else:
            process.drop(checkpoint)
            log = f"Converted to ONNX, which gave torch's logits in {CHECK_MATCHES} trial matches."
        (draft / LOG).write_text(log, errors="replace")

    def _difference(
        self, model: Bot, process: PolicyProcess, checkpoint: Checkpoint, setup: Setup
    ) -> str | None:
        """Let the model play itself, and ask torch about every position too."""
        contract, lane_count = contract_of(setup.game), CHECK_MATCHES * setup.seats
        features, seeds, logits = (
            setup.features(lane_count),
            trial_seeds(model, setup, CHECK_MATCHES),
            Tensors(),
        )
        seats = [replace(model, temperature=float(one)) for one in np.resize(CHECK_TEMPERATURES, lane_count)]
        with self.open_loop(setup, [], CHECK_MATCHES) as loop:
            loop.start(np.arange(CHECK_MATCHES), seeds, np.full((CHECK_MATCHES, setup.seats), OPEN))
            loop.ledger.on_logits = lambda found, _: logits.update(
                {name: one.copy() for name, one in found.items()}
            )
            player = OnnxPlayer(setup, contract, loop.ledger, self.sessions, lane_count)
            try:
                player.begin(np.arange(lane_count), seats, seeds.repeat(setup.seats))
                for _ in range(CHECK_TURNS):
                    views, lanes = loop.ask()
                    if not len(lanes):
                        break
                    inputs = network_inputs(features, views, lanes)
                    expected = run_network(process, checkpoint, contract, inputs, LOAD_LIMIT_S)
                    if process.failure:
                        raise _refusal(process.failure)
                    actions = player.act(views, player.arrange(lanes))
                    if loop.ledger.failures or not _agree(logits, expected, features.masks(views, lanes)):
                        return "the export did not give torch's logits"
                    loop.step(actions)
            except UnplayableBotError:
                if process.failure:
                    raise
                return "onnxruntime cannot load the export"
            finally:
                player.close()
        return None


def _export(process: PolicyProcess, checkpoint: Checkpoint, target: Path) -> str | None:
    """Why it failed, if it did."""
    answer = process.call(checkpoint, {"export": True}, LOAD_LIMIT_S)
    if process.failure:
        return f"the exporter {process.failure.detail}"
    if not isinstance(size := answer.get("size"), int) or not 0 < size < SHARED_BYTES:
        return str(answer.get("reason"))
    with memoryview(process.host.shared) as shared:
        target.write_bytes(shared[:size])
    return None


def _agree(found: Tensors, expected: Tensors, masks: Tensors) -> bool:
    for name, legal in masks.items():
        ours, theirs = found[name][legal], expected[name][legal]
        scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        if not np.allclose(ours, theirs, rtol=0, atol=TOLERANCE * scale):
            return False
    return True


def _onnx_policy(bot: Bot, model: Path) -> Bot:
    return Bot(
        bot.name, BotKind.ONNX_POLICY, weights=model, language=bot.language, temperature=bot.temperature
    )


def _refusal(failure: Failure) -> UnplayableBotError:
    told = failure.fault == Fault.INVALID
    return UnplayableBotError(failure.detail if told else f"Its network {failure.detail}.", failure.log)
