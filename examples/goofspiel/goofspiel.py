"""Goofspiel, by Merrill Flood. Each turn all bid a card for a prize, and the highest lone bid takes it."""

from collections.abc import Mapping
from random import Random

from pydantic import Field

from matchyard.games.plain import ObservedMatch, PlainGame, PlainMatch
from matchyard.validation import Settings
from matchyard_bots.plain import plain_builtin


class Options(Settings):
    cards: int = Field(13, ge=1, le=100)


class Goofspiel(PlainMatch[int]):
    def __init__(self, options: Options, seats: int, seed: int) -> None:
        cards = range(1, options.cards + 1)
        self.prizes = Random(seed).sample(cards, len(cards))
        self.hands = [list(cards) for _ in range(seats)]
        self.points = [0] * seats

    def asked(self) -> range:
        return range(len(self.hands) if self.prizes else 0)

    def prompt(self, seat: int) -> str:
        """The prize, then the seat's own cards, on one line."""
        return " ".join(map(str, [self.prizes[-1], *self.hands[seat]]))

    def read(self, seat: int, reply: str) -> int:
        if reply not in map(str, self.hands[seat]):
            raise ValueError(f"{reply!r} is not one of its cards")
        return int(reply)

    def play(self, moves: Mapping[int, int]) -> None:
        prize, bids = self.prizes.pop(), list(moves.values())
        for seat, card in moves.items():
            self.hands[seat].remove(card)
            if card == max(bids) and bids.count(card) == 1:
                self.points[seat] += prize

    def scores(self) -> list[int]:
        return self.points


class ObservedGoofspiel(Goofspiel, ObservedMatch[int]):
    def __init__(self, options: Options, seats: int, seed: int) -> None:
        super().__init__(options, seats, seed)
        self.actions = range(options.cards + 1)  # Action 5 is the reply "5".

    def observe(self, seat: int) -> list[list[bool]]:
        """The prize, then each hand from the seat's own on."""
        rows = [self.prizes[-1:], *self.hands[seat:], *self.hands[:seat]]
        return [[card in row for card in self.actions] for row in rows]

    def legal(self, seat: int) -> list[bool]:
        return [card in self.hands[seat] for card in self.actions]


class Bidding(Settings):
    above: int = Field(0, ge=-5, le=5)


def bid_at_random(prompt: str, parameters: Settings, chance: Random) -> str:
    return chance.choice(prompt.split()[1:])


def bid_by_prize(prompt: str, parameters: Bidding, chance: Random) -> str:
    prize, *hand = map(int, prompt.split())
    fitting = [card for card in hand if card >= prize + parameters.above]
    return str(min(fitting or hand))


GAME = PlainGame("goofspiel", "Goofspiel", ObservedGoofspiel, options=Options, seats=(2, 3, 4))
BUILTINS = (
    plain_builtin("random", "Bids any card.", bid_at_random),
    plain_builtin("matcher", "Bids the prize's worth, plus `above`.", bid_by_prize, Bidding),
)
