"""CG Arena's SQLite database."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Final, TypeAlias

from matchyard.errors import InvalidInputError
from matchyard.formats.histories.records import PastMatch, past_match
from matchyard.results import Fact

Attributes: TypeAlias = dict[
    tuple[int, int | None], dict[str, Fact]
]  # By match and bot; no bot for the match's

SEATS: Final = """
    SELECT matches.id, seed, participant_cnt, bot_id, bots.name, rank, error
    FROM matches JOIN participations ON match_id = matches.id JOIN bots ON bots.id = bot_id
    ORDER BY matches.id, participations."index"
"""
# The arena's own attributes repeat its other tables, and values by turn are no facts of a whole match.
ATTRIBUTES: Final = """
    SELECT match_id, bot_id, names.name, coalesce(value_int, value_float, strings.value)
    FROM match_attributes JOIN match_attribute_names AS names ON names.id = name_id
    LEFT JOIN match_attribute_string_values AS strings ON strings.id = value_string_id
    WHERE turn IS NULL AND names.name NOT IN ('seed', 'index', 'error')
"""


def read_cgarena(path: Path) -> Iterator[PastMatch]:
    """The arena may be running: the file is opened read-only, with its write-ahead log."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            db.execute("BEGIN")  # Both queries see the same matches.
            yield from _matches(db, _attributes(db))
    except sqlite3.Error as error:
        raise InvalidInputError(f"{path} cannot be read as a CG Arena database: {error}.") from error


def _matches(db: sqlite3.Connection, attributes: Attributes) -> Iterator[PastMatch]:
    for (match, seed, seats), rows in groupby(db.execute(SEATS), lambda row: row[:3]):
        bots, names, ranks, errors = map(list, zip(*(row[3:] for row in rows), strict=True))
        if len(bots) != seats:  # One of its bots was deleted.
            continue
        facts, *seat_facts = (attributes.get((match, bot)) for bot in (None, *bots))
        try:
            yield past_match(names, ranks, seed, faults=errors, facts=facts, seat_facts=seat_facts)
        except InvalidInputError as error:
            raise InvalidInputError(f"Bad match {match}: {error}. Nothing was imported.") from None


def _attributes(db: sqlite3.Connection) -> Attributes:
    attributes: Attributes = defaultdict(dict)
    # Databases from before July 2025 have none.
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'match_attributes'").fetchone():
        for match, bot, name, value in db.execute(ATTRIBUTES):
            attributes[match, bot].setdefault(name, value)
    return attributes
