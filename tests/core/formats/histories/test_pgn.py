import io

import pytest

from matchyard.errors import InvalidInputError
from matchyard.formats.histories.reading import read_history

GAMES = r"""[Event "?"]
[Round "1"]
[White "new \"beta\""]
[Black "old"]
[Result "1/2-1/2"]
[ECO "C42"]
[PlyCount "4"]

1. e4 {+0.31/15 1.3s} e5 {book,
[%clk 0:01:00] } 2. Nf3 Nf6 {Draw by adjudication} 1/2-1/2

[Event "?"]
[Round "1"]
[White "old"]
[Black "new \"beta\""]
[Result "0-1"]
[Termination "time forfeit"]

{White loses on time} 0-1

[White "old"]
[Black "new"]
[Result "*"]

1. d4 *

[White "old"]
[Black "ne"""


@pytest.mark.parametrize("saved", [GAMES, "\ufeff\r\n" + GAMES.replace("\n", "\r\n")])
def test_finished_games_are_read_with_their_rounds_and_faults(saved):
    draw, loss = read_history(io.BytesIO(saved.encode()))

    assert (draw.players, draw.ranks, draw.turns) == (('new "beta"', "old"), (1, 1), 4)
    assert (draw.seed, draw.faults, draw.facts) == (1, None, {"eco": "C42"})
    assert (loss.players, loss.ranks, loss.seed) == (draw.players[::-1], (2, 1), 1)
    assert loss.faults == ["timeout", None]


def test_a_game_with_an_unknown_result_is_refused_at_its_first_line():
    with pytest.raises(InvalidInputError, match=r"line 12: a result is .* not '2-0'"):
        list(read_history(io.BytesIO(GAMES.replace('"0-1"', '"2-0"').encode())))
