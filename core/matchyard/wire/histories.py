"""Importing and exporting a league's results."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from matchyard.wire.common import Draft, Id, View


class ImportOptions(Draft):
    games_per_pair: int | None = Field(
        None, ge=1, le=1_000_000, description="For a square table of win rates: the games behind each cell"
    )
    separate: bool = Field(False, description="They are other games, so count every one")
    revised: bool = Field(False, description="It replaces the one import that it may overlap")
    replaces: list[Id] = Field(default_factory=list, max_length=1000, description="Imports to replace, by id")


class ImportReport(View):
    league: str
    created: bool = Field(description="Whether the league is new")
    imported: int
    known: int = Field(description="Matches that the league already had, and that were left out")
    replaced: int = Field(description="Matches of earlier imports that were removed")
    entrants: int = Field(description="How many the file names")


class ImportView(View):
    id: int
    source: str
    imported_at: datetime | None
    matches: int


class ExportFormat(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
