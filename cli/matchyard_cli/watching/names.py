"""Reads the step in a checkpoint's name, and the pattern that the rest of its series shares."""

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Final

from matchyard.errors import InvalidInputError
from matchyard.wire.common import MAX_ID

STEP: Final = "{step}"
NUMBER: Final = re.compile(
    r"""(?<!\d)(?:
        \d+(?:\.\d+)?[eE][-+]?\d\d?(?=steps|[^\w]|_|$)  # 1.5e+06
      | [1-9]\d{0,2}(?:[_,]\d{3})+(?=steps|[^\w]|_|$)(?!\.\d)  # 1_500_000
      | \d+(?:\.\d+)?(?:[kKM](?![A-Za-z]))?             # 1200, 0.53 or 2.5M
    )(?!\d)""",
    re.VERBOSE,
)
UNITS: Final = {"k": 1000, "K": 1000, "M": 1_000_000}
WORD_BEFORE: Final = re.compile(r"([A-Z]?[a-z]+|[A-Z]+|)([-_=. ]?)(-?)$")
STEPS_AFTER: Final = re.compile(r"[-_ ]?(time)?steps", re.IGNORECASE)
SUFFIX: Final = re.compile(r"\.(data-\d+-of-\d+|[A-Za-z]+\d{0,2})$")
COPY_MARK: Final = re.compile(r"(?<=\d)-v\d+(?=\.\w+$)")  # Lightning's, for a name that is taken
# A word before a number says what it is. Of several counters, the first in this list is the step.
COUNTERS: Final = (r"\w*steps?", "it|iter|iteration|itr|update", "epoch|ep|episode|gen|generation")
FIGURES: Final = "acc|accuracy|elo|loss|mean|rate|return|rew|reward|score|win|winrate"
SETTINGS: Final = "bf|clip|coef|ent|float|fold|fp|gamma|u?int|lambda|lr|rank|run|seed|trial|v|version"
CHECKPOINT_WORDS: Final = "checkpoint|ckpt|model|snapshot|weights"


@dataclass(frozen=True)
class Name:
    pattern: str  # The same for all of a series
    step: int | None = None
    choices: tuple[str, ...] = ()  # If its step is in doubt, the patterns that would settle it
    weak: bool = False  # Its step may be part of a word, as in `connect4`.
    counted: bool = False  # A word such as `step` or `epoch` says that it is the step.


@dataclass(frozen=True)
class _Number:
    start: int
    end: int
    value: int | None  # None unless it could be a step
    counter: int | None  # Its place in COUNTERS
    varies: bool  # As a score does within one run, and a seed does not
    free: bool  # Not part of a word
    word: str


@cache
def read_name(path: str, is_folder: bool) -> Name:
    """The step is the number that a counter's word labels, or else the only one that nothing labels."""
    path = COPY_MARK.sub("", path)
    stem = path if is_folder else SUFFIX.sub("", path)
    numbers = list(_numbers(stem))
    whole = [one for one in numbers if one.value is not None]
    plain = [one for one in whole if not (one.varies or _is(SETTINGS, one.word))]
    counted = [one for one in whole if one.counter is not None]
    best = min((one.counter or 0 for one in counted), default=None)
    if steps := [one for one in counted if one.counter == best] or [one for one in plain if one.free]:
        choices, first = tuple(_choice(path, numbers, one) for one in steps), steps[0]
        if is_folder and not (
            counted or _is(CHECKPOINT_WORDS, first.word) or stem.split("/")[-1].isdecimal()
        ):
            # Logs, seeds and whole runs are kept in numbered folders too.
            return Name(_choice(path, numbers, None), choices=choices, weak=True)
        if len({one.value for one in steps}) > 1:
            return Name(_choice(path, numbers, None), choices=choices)
        one_or_two = re.fullmatch(r"\d+_(?!000)\d+", stem[first.start : first.end])
        ways = (STEP, f"*_{STEP}", f"{STEP}_*") if one_or_two else ()
        choices = tuple(choices[0].replace(STEP, way) for way in ways)
        return Name(_pattern(path, numbers, steps), first.value, choices, counted=bool(counted))
    if plain and plain[-1].end == len(stem) and not is_folder:
        return Name(_pattern(path, numbers, plain[-1:]), plain[-1].value, weak=True)
    return Name(
        _choice(path, numbers, None), choices=tuple(_choice(path, numbers, one) for one in whole), weak=True
    )


def choices_across(paths: Sequence[str]) -> list[str]:
    """If the names differ only in numbers: a pattern for each of those that could be the step."""
    rows = [list(_numbers(path)) for path in paths]
    if len({"".join(_parts(path, row, None)) for path, row in zip(paths, rows, strict=True)}) != 1:
        return []
    differing = [
        column
        for column in zip(*rows, strict=True)
        if len({path[one.start : one.end] for path, one in zip(paths, column, strict=True)}) > 1
    ]
    firsts = [column[0] for column in differing]
    if any(_is(SETTINGS, one.word) for one in firsts):  # These tell runs apart.
        return []
    whole = [column[0] for column in differing if all(one.value is not None for one in column)]
    steps = sorted(whole, key=lambda one: one.counter is None)
    return ["".join(_parts(paths[0], firsts, step)) for step in steps]


def step_by(pattern: str, path: str) -> int | None:
    """The number that stands in `path` where `pattern` has {step}."""
    found = _compiled(pattern).fullmatch(path)
    return _value(found["step"]) if found else None


def _numbers(stem: str) -> Iterator[_Number]:
    end = 0
    while found := NUMBER.search(stem, end):
        number = _classify(stem, found)
        is_glued = stem[: found.start()][-1:].isalpha() and not _is(CHECKPOINT_WORDS, number.word)
        if (
            "_" in found[0]
            and (is_glued or _is(SETTINGS, number.word))
            and not _is("|".join(COUNTERS), number.word)
        ):
            # Its first digits belong to the word: neither `connect4_100` nor `seed_4_100` holds 4,100.
            number = _classify(
                stem, NUMBER.match(stem, found.start(), stem.index("_", found.start())) or found
            )
        end = number.end
        yield number


def _classify(stem: str, found: re.Match[str]) -> _Number:
    before = WORD_BEFORE.search(stem[max(found.start() - 30, 0) : found.start()])
    word, gap, minus = before.groups() if before else ("", "", "")
    glued = bool(word and not gap)
    counter = next((place for place, words in enumerate(COUNTERS) if _is(words, word)), None)
    is_figure, value = _is(FIGURES, word), None if minus else _value(found[0])
    if counter is None and STEPS_AFTER.match(stem, found.end()) and not (is_figure or _is(SETTINGS, word)):
        counter = 0
    varies = counter is not None or is_figure or (value is None and not _is(SETTINGS, word))
    free = not stem[found.end() : found.end() + 1].isalpha() and (not glued or _is(CHECKPOINT_WORDS, word))
    return _Number(found.start() - len(minus), found.end(), value, counter, varies, free, word)


def _is(words: str, word: str) -> bool:
    return re.fullmatch(words, word.lower()) is not None


def _value(text: str) -> int | None:
    number = Decimal(text.rstrip("kKM").replace(",", "")) * UNITS.get(text[-1], 1)
    is_decimal = re.fullmatch(r"\d+\.\d+", text)
    return int(number) if not is_decimal and number <= MAX_ID and number % 1 == 0 else None


def _pattern(path: str, numbers: list[_Number], steps: list[_Number]) -> str:
    """A number that might tell two runs apart stays in it."""
    return "".join(_parts(path, [one for one in numbers if one.varies or one in steps], steps[0]))


def _choice(path: str, numbers: list[_Number], step: _Number | None) -> str:
    return "".join(_parts(path, [one for one in numbers if one.free or one.varies or one is step], step))


def _parts(path: str, numbers: list[_Number], step: _Number | None) -> Iterator[str]:
    end = 0
    for one in numbers:
        yield glob.escape(path[end : one.start]) + (STEP if one is step else "*")
        end = one.end
    yield glob.escape(path[end:])


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    meanings = {STEP: rf"(?<!--)(?P<step>{NUMBER.pattern})", "**/": "(?:.*/)?", "*": "[^/]*?", "?": "[^/]"}
    parts = []
    for token in re.findall(r"\{step\}|\*\*/|\[!?.[^\]]*\]|.", pattern, re.DOTALL):
        if token[0] == "[" and token[1:]:
            inner = token[1:-1].removeprefix("!")
            parts.append(f"[{'^' * (token[1] == '!')}{'-'.join(map(re.escape, inner.split('-')))}]")
        else:
            parts.append(meanings.get(token) or re.escape(token))
    try:
        return re.compile("".join(parts), re.VERBOSE)
    except re.error as error:
        raise InvalidInputError(f"{pattern!r} is not a pattern with one {STEP} in it.") from error
