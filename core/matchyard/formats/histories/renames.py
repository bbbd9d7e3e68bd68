"""Recognises a history that was imported before a bot of it was renamed.

Fingerprints hash the names, so such matches would pass for new ones. Their seeds, ranks and order remain.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from typing import Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from matchyard.errors import ConflictError
from matchyard.formats.histories.overlap import Fingerprints, Marks, hashes, seeds_and_ranks
from matchyard.formats.histories.resemblance import (
    FEWEST_MATCHES,
    SURE_BITS,
    WEIGHED,
    Hashes,
    common_opening,
    sequence_bits,
)

Rows: TypeAlias = NDArray[np.intp]
Players: TypeAlias = Callable[[int], tuple[str, ...]]  # Of the new file's match in a row
Renames: TypeAlias = dict[int, tuple[str, str]]  # A name and its former one, by the hash of a former seating

MOST_GUESSES: Final = 8  # At a bot's former name
GUESSED_MATCHES: Final = 1000  # On which a guess is tried
NAMED_SEATINGS: Final = 20  # Looked into for the message


def refuse_renamed(
    new: Fingerprints,
    known: Marks,
    imports: Sequence[Fingerprints],
    players: Players,
    names: Collection[str],
    gone: Collection[str],
) -> None:
    """Raise if matches that are not `known` are those of an import under other names.

    `names` are the league's, and `gone` those of them that the file lacks.
    """
    if known.all() or not imports:
        return
    guess = cache(partial(_former_seatings, names=gone))
    for earlier in imports:
        for here, there in _alignments(new[: len(earlier)], earlier, players, guess):
            changed = _renamed(new[here], earlier[there])
            if not known[here[changed]].all():
                raise ConflictError(
                    "The file repeats an earlier import, but "
                    f"{_describe(here[changed], earlier['seating'][there[changed]], players, names)}, so "
                    "matches would count twice. Put the old name back (`psyleague bot update NEW -n OLD`), "
                    "or import the file into a new league. If they are all other games, give --separate. "
                    "Nothing was imported."
                )


def _alignments(
    new: Fingerprints, earlier: Fingerprints, players: Players, guess: Callable[[tuple[str, ...]], Renames]
) -> Iterator[tuple[Rows, Rows]]:
    """Rows that may be the same matches: line by line, then without the bots that were removed."""
    yield np.arange(len(new)), np.arange(len(new))
    if (familiar := np.isin(new["seating"], earlier["seating"])).all():
        return
    first = int(familiar.argmin())
    guesses = guess(players(first))
    suspects = earlier["seating"][np.isin(earlier["seating"], np.array(list(guesses), np.uint64))]
    tried = range(first, min(len(new), first + GUESSED_MATCHES))
    for suspect in list(dict.fromkeys(suspects.tolist()))[:MOST_GUESSES]:
        restored = hashes([_with_name(players(row), *guesses[suspect]) for row in tried])
        seatings = np.concatenate([new["seating"][:first], restored])
        here = np.flatnonzero(np.isin(seatings, earlier["seating"]))
        there = np.flatnonzero(np.isin(earlier["seating"], seatings))
        here, there = here[: len(there)], there[: len(here)]
        if (seatings[here] == earlier["seating"][there]).all():
            yield here, there


def _renamed(new: Fingerprints, earlier: Fingerprints) -> Rows:
    """The rows whose names differ, if nothing else does and chance is no explanation."""
    same = new["seating"] == earlier["seating"]
    changed = np.flatnonzero(~same)
    if not len(changed):
        return changed
    (seeds, ranks), (old_seeds, old_ranks) = seeds_and_ranks(new), seeds_and_ranks(earlier)
    if min(common_opening(seeds, old_seeds), common_opening(ranks, old_ranks)) < len(new):
        return changed[:0]
    ours, theirs = new["seating"], earlier["seating"]
    if len({len(np.unique(values)) for values in (ours, theirs, 3 * ours + theirs)}) > 1:  # Not one to one
        return changed[:0]
    seeded = seeds.any()
    if not seeded and len(new) - changed[0] < FEWEST_MATCHES:  # A new bot may start as a removed one did.
        return changed[:0]
    anchored = same.sum() >= (1 if seeded else FEWEST_MATCHES)
    return changed if anchored or sequence_bits((theirs + ranks)[:WEIGHED]) >= SURE_BITS else changed[:0]


def _describe(rows: Rows, old_seatings: Hashes, players: Players, names: Collection[str]) -> str:
    renames = {
        _former_seatings(players(rows[at]), names).get(int(old_seatings[at]))
        for at in np.sort(np.unique(old_seatings, return_index=True)[1])[:NAMED_SEATINGS]
    }
    found = [f"{old!r} is now called {name!r}" for name, old in sorted(filter(None, renames))]
    return " and ".join(found) or f"{' and '.join(map(repr, players(rows[0])))} had other names there"


def _former_seatings(seating: tuple[str, ...], names: Collection[str]) -> Renames:
    """By the hash that it would have had: one of its players, and another name for that one."""
    renames = [(name, old) for name in set(seating) for old in names if old not in seating]
    digests = hashes([_with_name(seating, *rename) for rename in renames])
    return dict(zip(digests.tolist(), renames, strict=True))


def _with_name(seating: tuple[str, ...], name: str, old: str) -> tuple[str, ...]:
    return tuple(old if player == name else player for player in seating)
