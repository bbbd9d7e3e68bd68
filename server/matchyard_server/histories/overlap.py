"""Tells how a file relates to the matches that a league has, by exact rules alone.

Histories give their matches no ids, and equal lines can be separate games. So a match is known only if
the file starts with the whole of an earlier one. Any other overlap is for the user to settle.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, islice
from typing import Final, NamedTuple

import numpy as np

from matchyard.formats.histories.records import PastMatch
from matchyard.stats.pairs import Integers
from matchyard_server.context import Server
from matchyard_server.entrants.service import VERSIONED_NAME
from matchyard_server.histories.exports import (
    batches_so_far,
    entrant_names,
    past_matches,
    rated_batches,
    rated_matches,
)
from matchyard_server.histories.models import Import
from matchyard_server.histories.spool import FINGERPRINT_BYTES, Spool
from matchyard_server.leagues.models import League
from matchyard_server.matches.columns import unpack, unpack_json
from matchyard_server.matches.models import IMPORT_KIND, Batch

SPREADSHEET_DIGITS: Final = 15  # It keeps this many of a number, and rounds or drops the rest
SEEDS_ALIKE: Final = 100  # That seldom moves one of our 16-digit seeds out of its hundred


class Opening(NamedTuple):
    """The file's first matches, which the league already has."""

    matches: int = 0
    earlier: Import | None = None  # None if they are an export
    start: int = 0  # Where the earlier file begins in that import's fingerprints


def known_opening(server: Server, league: League, imports: Sequence[Import], file: Spool) -> Opening:
    """The longest earlier file or export that this one starts with."""
    best = Opening()
    for earlier in imports:
        for start, end in sorted(earlier.files, key=lambda span: span[0] - span[1]):
            matches = (end - start) // FINGERPRINT_BYTES
            if matches > best.matches and file.fingerprints.startswith(earlier.fingerprints[start:end]):
                best = Opening(matches, earlier, start)
    if best.matches < len(file) and (exported := _exported_opening(server, league, file)) > best.matches:
        return Opening(exported)
    return best


def repeats_in_tail(file: Spool, known: int, other: Import) -> bool:
    """Whether a file that has grown now holds another import, or a seeded match of it."""
    tail = file.fingerprints[known * FINGERPRINT_BYTES :]
    if any(other.fingerprints[start:end] in tail for start, end in other.files):
        return True
    seeded = np.frombuffer(tail, "<u8")[file.seeded[known:]]
    return bool(np.isin(seeded, np.frombuffer(other.fingerprints, "<u8")).any())


def may_revise_tail(server: Server, league: League, file: Spool, known: Opening) -> bool:
    """Whether the earlier file has grown before, and this one may be that longer file, edited or cut."""
    if known.earlier is None or known.matches == len(file):
        return False
    longest = max(end for start, end in known.earlier.files if start == known.start)
    has_grown = longest > known.start + known.matches * FINGERPRINT_BYTES
    return has_grown and may_overlap(server, league, file, known.earlier, known.matches)


def may_overlap(server: Server, league: League, file: Spool, earlier: Import, start: int = 0) -> bool:
    """A bot may have been renamed and results corrected, so only the seeds can prove two files apart.

    The file's matches before `start` are left aside.
    """
    if file.players.keys().isdisjoint(earlier.entrants):
        return False
    if not file.seeded[start:].all():
        return True
    batches = rated_batches(server, league, (Batch.kind == IMPORT_KIND) & (Batch.stream == earlier.stream))
    seeds = [seed for batch in batches for seed in _seeds_of(batch)]
    return None in seeds or _share_a_seed(file.seeds[start:], seeds)


def may_hold_played_matches(server: Server, league: League, file: Spool, known: Opening) -> bool:
    """After its known opening, as an export does that was sorted, cut, or made before a deletion."""
    is_whole_export = known.matches and not known.earlier
    if is_whole_export or known.matches == len(file) or not _may_share_a_played_seed(server, league, file):
        return False
    if not known.matches or file.has_rounded_seeds:
        return True
    # A file that keeps growing will hit one of our seeds by chance, so the whole match must be equal.
    alike = defaultdict[int, list[PastMatch]](list)
    for given in islice(_matches_of(file), known.matches, None):
        if given.seed is not None:
            alike[given.seed // SEEDS_ALIKE].append(given)
    played = rated_matches(server, league, batches_so_far(server) & (Batch.kind != IMPORT_KIND))
    return any(
        _is_export_of(given, stored, file)
        for stored in played
        for given in alike.get((stored.seed or 0) // SEEDS_ALIKE, ())
    )


def _may_share_a_played_seed(server: Server, league: League, file: Spool) -> bool:
    """Played matches have seeds, even if a spreadsheet has rounded them."""
    named = [entrant for entrant, name in entrant_names(server, league).items() if _is_in(name, file)]
    if not named or not (file.seeded.any() or file.has_rounded_seeds):
        return False
    batches = rated_batches(server, league, Batch.kind != IMPORT_KIND)
    theirs = (batch for batch in batches if np.isin(unpack(batch, details=False).entrants, named).any())
    seeds = [seed for batch in theirs for seed in _seeds_of(batch)]
    return bool(seeds) and (file.has_rounded_seeds or _share_a_seed(file.seeds[file.seeded], seeds))


def _exported_opening(server: Server, league: League, file: Spool) -> int:
    """An export ends with a batch. The file must be one, or start with all that the league has."""
    given, names = _matches_of(file), entrant_names(server, league)
    count = 0
    for batch in rated_batches(server, league, batches_so_far(server)):
        for stored in past_matches(unpack(batch), names):
            if (match := next(given, None)) is None or not _is_export_of(match, stored, file):
                return 0
            count += 1
        if count == len(file):
            break
    return count


def _matches_of(file: Spool) -> Iterator[PastMatch]:
    numbered = dict(enumerate(file.players))
    return (match for chunk in file.outlines() for match in past_matches(chunk, numbered))


def _is_export_of(given: PastMatch, stored: PastMatch, file: Spool) -> bool:
    if given.ranks != stored.ranks:
        return False
    if given.seed != stored.seed:
        if given.seed is None or stored.seed is None:
            if not (given.seed is None and file.has_rounded_seeds):
                return False
        elif abs(given.seed - stored.seed) >= 10.0 ** (len(str(abs(stored.seed))) - SPREADSHEET_DIGITS):
            return False
    return given.players == stored.players or all(
        earlier in _names_of(name) for earlier, name in zip(given.players, stored.players, strict=True)
    )


def _is_in(name: str, file: Spool) -> bool:
    return not file.players.keys().isdisjoint(_names_of(name))


def _names_of(name: str) -> tuple[str, str]:
    """As a file may have it: trimmed, and from before a newer version took its bare name."""
    versioned = VERSIONED_NAME.fullmatch(name)
    return name.strip(), (versioned[1] if versioned else name).strip()


def _seeds_of(batch: Batch) -> list[int | None]:
    present = unpack(batch, details=False).present
    return list(compress(unpack_json(batch.details).get("seeds") or [None] * batch.size, present))


def _share_a_seed(given: Integers, seeds: Iterable[int | None]) -> bool:
    stored = np.array([seed for seed in seeds if seed is not None], np.int64)
    return bool(np.isin(_first_digits(given), _first_digits(stored)).any())


def _first_digits(seeds: Integers) -> Integers:
    """Without those that a spreadsheet may have changed."""
    excess = np.log10(np.abs(seeds.astype(np.float64)) + 1).astype(np.int64) + 1 - SPREADSHEET_DIGITS
    return np.asarray(seeds - np.fmod(seeds, 10 ** np.where(excess > 0, excess + 1, 0)))
