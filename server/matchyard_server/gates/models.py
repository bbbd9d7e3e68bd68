from datetime import datetime
from typing import Any, Final

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from matchyard.wire.gates import CheckKind, CheckState, GateRules, GateState
from matchyard_server.db import Base, now
from matchyard_server.entrants.models import Entrant
from matchyard_server.leagues.models import League

TITLE_RULES: Final = GateRules(better=True)


class Gate(Base):
    __tablename__ = "gates"
    __table_args__ = (Index(None, "league_id", "key"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"))
    entrant_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"), index=True)
    owner_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    # A hash of its owner, its bot, its rules and the entrants that they name. Empty once its games are void.
    key: Mapped[str]
    given_rules: Mapped[dict[str, Any]]
    named_rival_ids: Mapped[list[Any]]  # Of those in `against` that are entrants' names
    named_pool_ids: Mapped[list[Any]]
    max_games: Mapped[int]
    deadline: Mapped[datetime | None]

    state: Mapped[GateState] = mapped_column(index=True)
    reason: Mapped[str] = mapped_column(default="")
    attempt: Mapped[int] = mapped_column(default=0)  # Counts the times that it was resumed
    planned: Mapped[bool] = mapped_column(default=False)  # Whether its opponents are chosen
    rival_id: Mapped[int | None] = mapped_column(ForeignKey("entrants.id"))  # Whose losses excuse its own
    promoted: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)
    ended_at: Mapped[datetime | None]

    league: Mapped[League] = relationship()
    entrant: Mapped[Entrant] = relationship(foreign_keys=[entrant_id])
    rival: Mapped[Entrant | None] = relationship(foreign_keys=[rival_id])
    checks: Mapped[list["Check"]] = relationship(back_populates="gate", order_by="Check.id")

    @property
    def rules(self) -> GateRules:
        return GateRules.model_validate(self.given_rules)

    @property
    def done(self) -> bool:
        return self.state != GateState.RUNNING

    @property
    def rivals(self) -> list[Entrant]:
        """Those that `against` came to when the gate was planned."""
        against = (CheckKind.NO_WORSE, CheckKind.BETTER)
        return [check.opponent for check in self.checks if check.kind in against and check.opponent]

    @property
    def open_checks(self) -> list["Check"]:
        return [check for check in self.checks if check.state == CheckState.OPEN]


class Check(Base):
    """One rule of a gate, with its own numbered line of rounds."""

    __tablename__ = "gate_checks"

    id: Mapped[int] = mapped_column(primary_key=True)
    gate_id: Mapped[int] = mapped_column(ForeignKey("gates.id"), index=True)
    kind: Mapped[CheckKind]
    opponent_id: Mapped[int | None] = mapped_column(ForeignKey("entrants.id"))
    # Set if it decides only whether the candidate takes this entrant's title
    holder_id: Mapped[int | None] = mapped_column(ForeignKey("entrants.id"))
    state: Mapped[CheckState] = mapped_column(default=CheckState.OPEN)
    finding: Mapped[str] = mapped_column(default="")  # In words, where its numbers do not tell

    # For a check of fixed size: [players, rounds] to play, one after another.
    plan: Mapped[list[Any]] = mapped_column(default=list)
    counted: Mapped[int] = mapped_column(default=0)  # The length of the unbroken line of rounds that are in
    resumed_at: Mapped[int] = mapped_column(default=0)  # `counted` when the present attempt began
    early: Mapped[dict[str, Any]] = mapped_column(default=dict, deferred=True)  # Jobs past a gap, by start
    evidence: Mapped[dict[str, Any]] = mapped_column(default=dict)

    gate: Mapped[Gate] = relationship(back_populates="checks")
    opponent: Mapped[Entrant | None] = relationship(foreign_keys=[opponent_id])
    holder: Mapped[Entrant | None] = relationship(foreign_keys=[holder_id])

    @property
    def rules(self) -> GateRules:
        """The title is the whole league's, so its terms are not the candidate's to choose."""
        return TITLE_RULES if self.holder else self.gate.rules

    @property
    def champion(self) -> Entrant | None:
        """The one whose own loss to an opponent excuses the candidate's."""
        return self.holder or self.gate.rival

    @property
    def stream(self) -> str:
        return f"{self.id}.{self.gate.attempt}"


class Reign(Base):
    """An entrant's time as champion."""

    __tablename__ = "reigns"

    id: Mapped[int] = mapped_column(primary_key=True)
    league_id: Mapped[int] = mapped_column(ForeignKey("leagues.id"), index=True)
    entrant_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"))
    gate_id: Mapped[int | None] = mapped_column(ForeignKey("gates.id"))  # None once that is deleted
    since: Mapped[datetime] = mapped_column(default=now)

    entrant: Mapped[Entrant] = relationship()
