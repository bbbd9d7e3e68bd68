from datetime import datetime
from typing import Any, Final

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from matchyard_server.db import Base, now

IDS_PER_BATCH: Final = 1000  # A match's id is its batch's id times this, plus its place in the batch
IMPORT_KIND: Final = "import"  # Of imported batches
BATCH_SIZE: Final = 960  # Whole rounds, whatever the number of seats


class Batch(Base):
    """Matches that arrived together, stored by column: a row each would cost more than playing them.

    `matches.columns` packs and unpacks the bytes.
    """

    __tablename__ = "batches"
    __table_args__ = (Index(None, "league_id", "id"), Index(None, "kind", "stream"))

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"))
    kind: Mapped[str]
    stream: Mapped[str]
    worker_id: Mapped[int | None] = mapped_column(ForeignKey("workers.id"))
    rated: Mapped[bool]
    voided: Mapped[bool] = mapped_column(default=False)
    paired: Mapped[bool]  # Whether its rounds count as rounds
    size: Mapped[int]
    removed: Mapped[int] = mapped_column(server_default="0")  # Rows with every seat empty, which keep the ids
    played_at: Mapped[datetime] = mapped_column(default=now)
    seating: Mapped[bytes]  # Entrants, ranks and who faulted
    facts: Mapped[bytes]
    details: Mapped[bytes]
    behaviour: Mapped[bytes | None]


class Block(Base):
    """A second copy of the rated matches in a range of batches, in the form that `matches.blocks` filters."""

    __tablename__ = "blocks"
    __table_args__ = (Index(None, "league_id", "after_batch"), {"info": {"backed_up": False}})

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"))
    after_batch: Mapped[int]
    last_batch: Mapped[int]
    fact_names: Mapped[list[Any]]
    outcomes: Mapped[int]  # How many different ones `seating` holds
    seating: Mapped[bytes]
    codes: Mapped[bytes]


class BlockFact(Base):
    """A packed `matches.facts.FactColumn`."""

    __tablename__ = "block_facts"
    __table_args__ = ({"info": {"backed_up": False}},)

    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id"), primary_key=True)
    place: Mapped[int] = mapped_column(primary_key=True)  # In the block's `fact_names`
    is_whole: Mapped[bool]
    numbers: Mapped[bytes]
    others: Mapped[bytes]
    codes: Mapped[bytes]
    rows: Mapped[bytes | None]


class Appearance(Base):
    """Finds the batches that an entrant played in."""

    __tablename__ = "appearances"
    __table_args__ = ({"sqlite_with_rowid": False},)

    entrant_id: Mapped[int] = mapped_column(primary_key=True)
    batch_id: Mapped[int] = mapped_column(primary_key=True)
    faults: Mapped[int]


class Pair(Base):
    """The rated results between two entrants, as a row of `stats.pairs.PairCounts`."""

    __tablename__ = "pairs"
    __table_args__ = (Index(None, "league_id", "revision"), {"sqlite_with_rowid": False})

    first: Mapped[int] = mapped_column(primary_key=True)
    second: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int]
    revision: Mapped[int]
    matches: Mapped[int]
    wins: Mapped[int]
    draws: Mapped[int]
    losses: Mapped[int]
    games: Mapped[float]
    rounds: Mapped[int]
    round_sum: Mapped[float]
    round_squares: Mapped[float]


class BehaviourSum(Base):
    """Sums over an entrant's rated matches of one figure of the game's behaviour summary."""

    __tablename__ = "behaviour_sums"
    __table_args__ = ({"sqlite_with_rowid": False},)

    entrant_id: Mapped[int] = mapped_column(primary_key=True)
    figure: Mapped[int] = mapped_column(primary_key=True)  # An index into the game's `behaviour_names`
    matches: Mapped[int]
    total: Mapped[float]
    squares: Mapped[float]


class Replay(Base):
    __tablename__ = "replays"

    id: Mapped[int] = mapped_column(primary_key=True)  # The oldest go first when the budget is spent
    match_id: Mapped[int] = mapped_column(unique=True)
    size: Mapped[int]
    text: Mapped[str]
