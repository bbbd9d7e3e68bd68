"""Built-in bots for games in plain Python, each written as one function."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any, TypeAlias

import numpy as np

from matchyard.games.interface import Indices, Records, Setup
from matchyard.validation import Settings
from matchyard_bots.interface import Builtin

# From the prompt, the bot's parameters and the only chance that it may use, to its reply.
Answer: TypeAlias = Callable[[str, Any, Random], str]


def plain_builtin(
    name: str, summary: str, answer: Answer, parameters: type[Settings] = Settings, *, held_out: bool = False
) -> Builtin:
    return Builtin(
        name,
        summary,
        parameters,
        lambda setup, values, _: _PlainBrain(setup, answer, values),
        held_out=held_out,
    )


@dataclass(frozen=True)
class _PlainBrain:
    setup: Setup
    answer: Answer
    parameters: Settings

    def act(self, views: Records, lanes: Indices) -> Records:
        replies = [
            (self.answer(text.decode(), self.parameters, Random(turn << 64 | match_id)).encode(),)
            for match_id, turn, text in views[["match_id", "turn", "text"]].tolist()
        ]
        return np.array(replies, self.setup.game.action_dtype)
