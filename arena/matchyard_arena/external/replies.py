"""Reads what brutaltester referees, psyleague scripts and CG Arena commands print."""

import re
from typing import Any, Final

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter, ValidationError

from matchyard.errors import RefereeError
from matchyard.wire.referees import RefereeCommand
from matchyard_arena.external.referee import Ruling, last_words, ruling_by_scores
from matchyard_arena.tags import MAX_NAMES, Tags, parse_fact

INTEGER: Final = re.compile(r"[-+]?[0-9]{1,18}")
PARAMETER: Final = re.compile(r"^(\w{1,48})=(.*)$", re.MULTILINE | re.ASCII)
MAX_GAMES_IN_A_REPLY: Final = 1000


class _Attribute(BaseModel):
    name: str
    value: str | int | float
    player: int | None = Field(None, ge=0)
    turn: int | None = Field(None, ge=0)


class _Reply(BaseModel):
    """psyleague's keys, and CG Arena's."""

    model_config = ConfigDict(allow_inf_nan=False)

    ranks: list[float]
    errors: list[int] | None = None
    test_data: dict[str, JsonValue] = Field(default_factory=dict)
    player_data: list[dict[str, JsonValue]] = Field(default_factory=list)
    attributes: list[_Attribute] = Field(default_factory=list)


class _GameLog(BaseModel):
    """The parts of CodinGame's game result that matter here."""

    errors: dict[str, list[str | None]] = Field(default_factory=dict)  # Each seat's stderr
    outputs: dict[str, list[str | None]] = Field(default_factory=dict)
    views: list[str | None] = Field(default_factory=list)
    fail_cause: str | None = Field(None, alias="failCause")


_REPLIES: Final = TypeAdapter[_Reply | list[_Reply]](_Reply | list[_Reply])


def read_scores(stdout: str, log: str | None, seats: int, spec: RefereeCommand) -> Ruling:
    """A brutaltester referee's scores, and what its log file adds."""
    words: list[str] = []
    for line in stdout.splitlines():
        for word in line.split():
            if not INTEGER.fullmatch(word):
                break
            words.append(word)
    if len(words) < seats:
        raise RefereeError(f"The referee printed scores for {len(words)} of {seats} bots.")
    ruling = ruling_by_scores(list(map(int, words[:seats])), negative_is_fault=spec.negative_is_fault)
    if log:
        _add_log(ruling, log, seats)
    # The referee's word on its seed shows whether it used ours, so no bot's tag may replace it.
    ruling.facts |= {name: parse_fact(value) for name, value in PARAMETER.findall(stdout)[:MAX_NAMES]}
    return ruling


def read_ranks(stdout: str, seats: int, *, first_wins: bool) -> list[Ruling]:
    """The JSON of a psyleague script or a CG Arena command, or the bare integers of early psyleague."""
    words = stdout.split()
    if seats <= len(words) <= 2 * seats and all(map(INTEGER.fullmatch, words)):
        numbers = list(map(int, words + ["0"] * seats))
        replies: _Reply | list[_Reply] = _Reply(ranks=numbers[:seats], errors=numbers[seats : 2 * seats])
    else:
        try:
            replies = _REPLIES.validate_json(stdout)
        except ValidationError as error:
            raise RefereeError(f"The referee printed no result: {_first_problem(error)}.") from error
    games = replies if isinstance(replies, list) else [replies]
    if not 1 <= len(games) <= MAX_GAMES_IN_A_REPLY:
        raise RefereeError(f"The referee printed {len(games)} games, not 1 to {MAX_GAMES_IN_A_REPLY:,}.")
    return [_ruling(game, seats, first_wins) for game in games]


def _ruling(reply: _Reply, seats: int, first_wins: bool) -> Ruling:
    errors = [0] * seats if reply.errors is None else reply.errors
    if len(reply.ranks) != seats or len(errors) != seats:
        raise RefereeError(
            f"The referee gave {len(reply.ranks)} ranks and {len(errors)} errors for {seats} bots."
        )
    tags = Tags(seats, first_wins=first_wins)

    def note(seat: int | None, name: str, value: Any, turn: int | None = None) -> None:
        if seat is None or seat < seats:
            tag = ("[TDATA]" if seat is None else "[PDATA]") + ("" if turn is None else f"[{turn}]")
            tags.read(seat or 0, " ".join([tag, "_".join(name.split()), "=", *str(value).split()]))

    for seat, values in ((None, reply.test_data), *enumerate(reply.player_data)):
        for name, value in values.items():
            note(seat, name, value)
    for attribute in reply.attributes:
        note(attribute.player, attribute.name, attribute.value, attribute.turn)
    faults = ["error: reported by the referee" if error else None for error in errors]
    return Ruling(reply.ranks, faults, facts=tags.match, seat_facts=tags.seats)


def _add_log(ruling: Ruling, text: str, seats: int) -> None:
    try:
        log = _GameLog.model_validate_json(text)
    except ValidationError:
        ruling.replay.file_name, ruling.replay.file_text = "game.log", text
        return
    if log.fail_cause:
        raise RefereeError("The referee's log says that it failed.", log.fail_cause)
    tags = Tags(seats)
    for seat in range(seats):
        stderr = "".join(filter(None, log.errors.get(str(seat), [])))
        tags.read(seat, stderr)
        ruling.replay.stderr.append(last_words(stderr))
    ruling.facts, ruling.seat_facts = tags.match, tags.seats
    ruling.opening = list(filter(None, log.views[:1]))
    if log.outputs:
        ruling.outputs = ["".join(filter(None, log.outputs.get(str(seat), []))) for seat in range(seats)]
    ruling.replay.file_name, ruling.replay.file_text = "game.json", text


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return " ".join([*map(str, problem["loc"][1:]), problem["msg"]])
