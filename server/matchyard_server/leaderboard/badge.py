"""A rating as a small SVG, for a README."""

from typing import Final
from xml.sax.saxutils import escape

from sqlalchemy.orm import Session

from matchyard.wire.entrants import Status
from matchyard_server.entrants.service import find_entrant
from matchyard_server.gates.champions import title_holder
from matchyard_server.leagues.models import League
from matchyard_server.ratings.snapshot import Snapshot
from matchyard_server.ratings.standings import standing_rows

CHARACTER_WIDTH: Final = 6.6
PADDING: Final = 6
LONGEST_LABEL: Final = 40
GREEN: Final = "#2a7d46"
AMBER: Final = "#9a6700"
GREY: Final = "#6e7781"


def rating_badge(db: Session, league: League, snapshot: Snapshot, name: str | None) -> str:
    """Of the named entrant, or else of the champion or the best rated."""
    entrant = find_entrant(db, league, name) if name else title_holder(db, snapshot)
    row = entrant and next((row for row in standing_rows(snapshot) if row["id"] == entrant.id), None)
    if not row or not row["games"]:
        return _draw(entrant.name if entrant else league.name, "unrated", GREY)
    value = f"#{row['rank']} · {round(row['elo']):+d} ± {row['elo_margin']:.0f} Elo"
    return _draw(row["name"], value, AMBER if row["status"] == Status.PLACING else GREEN)


def _draw(label: str, value: str, colour: str) -> str:
    label = "".join(filter(str.isprintable, label))  # XML has no way to write the others.
    if len(label) > LONGEST_LABEL:
        label = f"{label[: LONGEST_LABEL - 1]}…"
    left, right = (round(len(text) * CHARACTER_WIDTH) + 2 * PADDING for text in (label, value))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img">'
        f"<title>{escape(label)}: {escape(value)}</title>"
        f'<clipPath id="round"><rect width="{left + right}" height="20" rx="3"/></clipPath>'
        f'<g clip-path="url(#round)"><rect width="{left}" height="20" fill="#444"/>'
        f'<rect x="{left}" width="{right}" height="20" fill="{colour}"/></g>'
        '<g fill="#fff" font-family="DejaVu Sans Mono,Menlo,monospace" font-size="11">'
        f"{_text(label, 0, left)}{_text(value, left, right)}</g></svg>"
    )


def _text(text: str, start: int, width: int) -> str:
    return f'<text x="{start + PADDING}" y="14" textLength="{width - 2 * PADDING}">{escape(text)}</text>'
