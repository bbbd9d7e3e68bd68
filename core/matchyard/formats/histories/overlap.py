"""Tells which matches of a history were imported before.

Histories give their matches no ids, and equal lines can be separate games, even in separate files.
So a match is known only if its file is a version of an earlier one, or shares a long passage with it.
"""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from matchyard.errors import ConflictError
from matchyard.formats.histories.records import PastMatch
from matchyard.formats.histories.resemblance import (
    Hashes,
    Resemblance,
    common_opening,
    resemblance,
    surely_reordered,
)

Fingerprints: TypeAlias = NDArray[np.void]
Marks: TypeAlias = NDArray[np.bool_]

# Hashes of a match's seating, of its seating and seed (0 without a seed), and of those and its ranks.
FINGERPRINT: Final = np.dtype([("seating", "<u8"), ("fixture", "<u8"), ("match", "<u8")])
SURE_OPENING: Final = 200  # Separate files do not start with this many equal matches by chance.
SURE_AFTER_REMOVAL: Final = 20
SAME_RESULTS: Final = 0.9  # Below this share of equal results, the same seeds were played anew.
SURE_PASSAGE: Final = 50
PHRASE_DOUBLINGS: Final = 7  # A phrase is 3 matches in a row, doubled up to this many times.
DISTINCT_PHRASES: Final = 0.95
FEWEST_PHRASES: Final = 7  # End to end. Phrases nearly as long as their file are distinct whatever it holds.
GAMMA: Final = 0x9E3779B97F4A7C15
MULTIPLIER: Final = 0xBF58476D1CE4E5B9


def fingerprint(matches: Sequence[PastMatch]) -> Fingerprints:
    prints = np.empty(len(matches), FINGERPRINT)
    prints["seating"] = hashes([match.players for match in matches])
    seeded = np.array([match.seed is not None for match in matches], np.bool_)
    seeds = np.array([match.seed or 0 for match in matches], np.int64).view(np.uint64)
    prints["fixture"] = np.where(seeded, _mix(prints["seating"], seeds), 0)
    prints["match"] = _mix(prints["seating"] + prints["fixture"], hashes([match.ranks for match in matches]))
    return prints


def seeds_and_ranks(prints: Fingerprints) -> tuple[Hashes, Hashes]:
    """What fingerprints hold besides the names: the seeds, or 0, and hashes of the ranks."""
    seating, fixture = prints["seating"], prints["fixture"]
    return np.where(fixture != 0, _unmix(fixture, seating), 0), _unmix(prints["match"], seating + fixture)


def known_matches(new: Fingerprints, imports: Sequence[Fingerprints], *, revised: bool = False) -> Marks:
    """Which of the new matches some earlier import holds. Doubt is an error, unless the file is `revised`."""
    known, doubtful = np.zeros((2, len(new)), np.bool_)
    ordered = np.sort(new["match"])
    for earlier in imports:
        if _copies(earlier["match"], ordered).any():  # Unrelated imports cost only their own length.
            surely, perhaps = _known_from(new, earlier)
            known |= surely
            doubtful |= perhaps
    if (in_doubt := int((doubtful & ~known).sum())) and not revised:
        raise ConflictError(
            f"{in_doubt:,} of the file's {len(new):,} matches are like those of an earlier import, but they "
            "have no seeds, and other games could have ended the same. Give --revised if it is that file, "
            "edited or reordered, or --separate if they are other games. Nothing was imported."
        )
    return known | doubtful


def supersedes(new: Fingerprints, earlier: Fingerprints) -> bool:
    """Whether the earlier import need not be remembered beside the new one."""
    return _common_opening(new, earlier) == len(earlier)


def _known_from(new: Fingerprints, earlier: Fingerprints) -> tuple[Marks, Marks]:
    """Those that it surely holds, and those that it may. Each earlier match accounts for one at most."""
    copies, seeded = _first_copies(new["match"], earlier["match"]), new["fixture"] != 0
    doubtful = np.zeros(len(new), np.bool_)
    if _continues(new, earlier):
        return copies, doubtful
    if len(new) >= len(earlier) and copies[: len(earlier)].all():
        if earlier["fixture"].any() or surely_reordered(earlier["match"], earlier["seating"]):
            return copies, doubtful
        if len(new) == len(earlier):
            return doubtful, copies
    known = copies & seeded
    replayed = _first_copies(new["fixture"], earlier["fixture"]) & seeded
    known &= known.sum() >= SAME_RESULTS * replayed.sum()
    if seeded.all():
        return known, doubtful
    edited = resemblance(new["match"], earlier["match"], earlier["seating"])
    if found := (edited if edited and edited.sure else _shared_passage(new, earlier) or edited):
        shared = _first_copies(new["match"][found.here], earlier["match"][found.there])
        (known if found.sure else doubtful)[found.here] |= shared
    return known, doubtful


def _continues(new: Fingerprints, earlier: Fingerprints) -> bool:
    """Is it the earlier file, since grown, cut, corrected, or rid of a bot and its matches?"""
    if _common_opening(new, earlier) >= min(len(new), len(earlier), SURE_OPENING):
        return True
    remaining = earlier[np.isin(earlier["seating"], new["seating"])]
    return _common_opening(new, remaining) == len(remaining) >= SURE_AFTER_REMOVAL


def _shared_passage(new: Fingerprints, earlier: Fingerprints) -> Resemblance | None:
    """Where in each file they overlap, however many edits there are, if nine tenths of it agree."""
    length, ours, theirs = _telling_phrases(new["match"], earlier["match"])
    here, there = np.flatnonzero(np.isin(ours, theirs)), np.flatnonzero(np.isin(theirs, ours))
    if not len(here):
        return None
    # The overlap runs on in both directions until one of the files ends.
    both_at_the_top = max(here[0], there[0]) <= 2 * length
    before = 2 * length if both_at_the_top else min(here[0], there[0])
    after = min(len(new) - here[-1], len(earlier) - there[-1])
    spans = [slice(max(starts[0] - before, 0), starts[-1] + after) for starts in (here, there)]
    opening = _common_opening(new, earlier) if both_at_the_top else 0
    for starts, span in zip((here, there), spans, strict=True):
        shared = length + np.minimum(np.diff(starts), length).sum() + min(opening, starts[0])
        if shared >= max(SURE_PASSAGE, SAME_RESULTS * (span.stop - span.start)):
            # An edit in the last phrase moves the ends.
            in_new, in_earlier = (slice(one.start, one.stop + length) for one in spans)
            return Resemblance(in_new, in_earlier, sure=True)
    return None


def _telling_phrases(new: Hashes, earlier: Hashes) -> tuple[int, Hashes, Hashes]:
    """A length, and each file's hashes of every run of that many matches.

    It is twice the length at which the earlier file stops repeating itself, so chance hardly repeats one.
    A file that never stops, such as one in which the same bot always wins, has no such phrases.
    """
    length = 3
    new, earlier = (_mix(_mix(file[:-2], file[1:-1]), file[2:]) for file in (new, earlier))
    for _ in range(PHRASE_DOUBLINGS):
        if len(earlier) < FEWEST_PHRASES * length:
            break
        varied = length > 3 and len(np.unique(earlier)) >= DISTINCT_PHRASES * len(earlier)
        new, earlier = (_mix(file[:-length], file[length:]) for file in (new, earlier))
        length *= 2
        if varied:
            return length, new, earlier
    return length, new[:0], earlier[:0]


def _common_opening(first: Fingerprints, second: Fingerprints) -> int:
    return common_opening(first["match"], second["match"])


def _first_copies(values: Hashes, stock: Hashes) -> Marks:
    """Mark the first k copies of each value, where `stock` has k of it."""
    order = np.argsort(values, kind="stable")
    ordered, stock = values[order], np.sort(stock)
    copy = np.arange(len(values)) - np.searchsorted(ordered, ordered)
    marks = np.empty(len(values), np.bool_)
    marks[order] = copy < _copies(ordered, stock)
    return marks


def _copies(values: Hashes, sorted_stock: Hashes) -> NDArray[np.intp]:
    return np.searchsorted(sorted_stock, values, "right") - np.searchsorted(sorted_stock, values)


def hashes(rows: Sequence[tuple[object, ...]]) -> Hashes:
    """Python's own hash differs between processes, and these are stored."""
    digests = {row: blake2b("\n".join(map(str, row)).encode(), digest_size=8).digest() for row in set(rows)}
    return np.frombuffer(b"".join([digests[row] for row in rows]), "<u8")


def _mix(first: Hashes, second: Hashes) -> Hashes:
    """One hash of two values, by a round of SplitMix64."""
    mixed: Hashes = first + second * np.uint64(GAMMA)
    mixed ^= mixed >> np.uint64(30)
    return mixed * np.uint64(MULTIPLIER)


def _unmix(mixed: Hashes, first: Hashes) -> Hashes:
    """The second value that `_mix` was given."""
    shifted = mixed * np.uint64(pow(MULTIPLIER, -1, 2**64))
    total: Hashes = shifted ^ (shifted >> np.uint64(30)) ^ (shifted >> np.uint64(60))
    return (total - first) * np.uint64(pow(GAMMA, -1, 2**64))
