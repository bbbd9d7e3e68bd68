"""Importing and exporting a league's results."""

from enum import StrEnum

from pydantic import Field

from matchyard.wire.common import Draft, View


class ImportOptions(Draft):
    games_per_pair: int | None = Field(
        None, ge=1, le=1_000_000, description="For a square table of win rates: the games behind each cell"
    )
    separate: bool = Field(False, description="Count every match, even if the file resembles an earlier one")
    revised: bool = Field(False, description="In doubt, take the file for a version of an earlier one")


class ImportReport(View):
    league: str
    created: bool = Field(description="Whether the league is new")
    imported: int
    known: int = Field(description="Matches that the league already had, and that were left out")
    entrants: int = Field(description="How many the file names")


class ExportFormat(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
