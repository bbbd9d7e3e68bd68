import numpy as np
import pytest

from matchyard.errors import RefereeError
from matchyard.games.conformance import check_game
from matchyard.games.interface import Fault, Reply
from matchyard.games.plain import PlainGame, PlainMatch
from matchyard_bots.plain import plain_builtin

FIRST = np.zeros(1, np.int64)


class Sums(PlainMatch):
    """Seats take turns to score two digits, one a line. It goes on without those that fault."""

    def __init__(self, options, seats, seed):
        self.queue, self.totals, self.seed = [*range(seats)] * 3, [0] * seats, seed

    def asked(self):
        return self.queue[:1]

    def prompt(self, seat):
        return f"{self.totals[seat]}\n"

    def reply_lines(self, seat):
        return 2

    def read(self, seat, reply):
        return sum(int(line) % 10 for line in reply.split("\n"))

    def play(self, moves):
        for seat, move in moves.items():
            self.totals[seat] += move
            self.queue.pop(0)

    def scores(self):
        return self.totals

    def goes_on_without(self, seat):
        self.queue = [other for other in self.queue if other != seat]
        return True

    def facts(self):
        return {"odd": self.seed % 2}

    def frame(self):
        return {"totals": self.totals}


class EndsOnAFault(Sums):
    goes_on_without = PlainMatch.goes_on_without


def play(match_class, replies, **traits):
    """`replies` has each seat's, in order. Returns the batch and its first frame."""
    game = PlainGame("sums", "Sums", match_class, seats=(len(replies),), **traits)
    matches, scripts = game.setup().matches(1), [iter(own) for own in replies]
    matches.reset(FIRST, FIRST + 7)
    first_frame = matches.frame(0)
    while matches.asked.any():
        seat, actions = matches.asked.argmax(), np.zeros((1, len(replies)), game.action_dtype)
        matches.views(FIRST, FIRST + seat)
        actions["text"][0, seat] = next(scripts[seat])
        matches.step(actions)
    return matches, first_frame


def test_a_game_of_turns_and_long_replies_keeps_the_contract():
    player = plain_builtin("any", "", lambda prompt, parameters, chance: f"{chance.randrange(9)}\n1")

    check_game(PlainGame("sums", "Sums", Sums, seats=(3,)), player)


def test_those_that_fault_rank_last_and_the_earliest_lowest_while_the_rest_play_on():
    matches, first_frame = play(Sums, [[b"9\n9", b"nine\n9"], [b"9"], [b"1\n0", b"1\n0\n", b"0\n1"]])

    outcomes = matches.outcomes(FIRST)
    assert (outcomes.scores.tolist(), outcomes.ranks.tolist()) == ([[18, 0, 3]], [[2, 3, 1]])
    assert matches.faults.tolist() == [[Fault.INVALID, Fault.INVALID, Fault.NONE]]
    assert "'nine'" in matches.offence(0, 0)
    assert matches.offence(0, 1) == "expected 2 lines of text"
    assert outcomes.facts["odd"].tolist() == [1]
    assert outcomes.behaviour[0, 2, 0] == pytest.approx(3 / 2 ** (2 / 3))
    assert first_frame == {"totals": [0, 0, 0], "scores": [0, 0, 0]}


def test_by_default_a_fault_ends_the_match():
    outcomes = play(EndsOnAFault, [[b"9\n9", b"\xff\n1"], [b"1\n1"]])[0].outcomes(FIRST)

    assert (outcomes.turns.tolist(), outcomes.ranks.tolist()) == ([3], [[2, 1]])


@pytest.mark.parametrize(
    ("traits", "cause"), [({"longest_prompt": 1}, "longest_prompt"), ({"most_turns": 2}, "within 2 turns")]
)
def test_a_game_that_breaks_its_own_limits_is_an_error_and_no_result(traits, cause):
    with pytest.raises(RefereeError, match=cause):
        play(Sums, [[b"1\n1"] * 3] * 2, **traits)


@pytest.mark.parametrize(
    ("written", "reply", "text"),
    [
        (b"1\r\n2\r\n3", Reply.COMPLETE, b"1\n2"),
        (b"1\n2", Reply.INCOMPLETE, b""),
        (b"1\n2\0\n", Reply.INVALID, b""),
        (b"1\n" + b"2" * 300 + b"\n", Reply.INVALID, b""),
    ],
)
def test_a_reply_is_never_cut_to_fit(written, reply, text):
    setup = PlainGame("sums", "Sums", Sums).setup()
    matches, action = setup.matches(1), np.zeros(1, setup.game.action_dtype)
    matches.reset(FIRST, FIRST)

    parsed = setup.dialogue().parse(matches.views(FIRST, FIRST), bytearray(written), action)

    assert (parsed, action["text"][0]) == (reply, text)
