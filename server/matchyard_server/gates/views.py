"""Gates and champions as the API and the pages show them, in numbers and in words."""

from typing import Final

from sqlalchemy import select
from sqlalchemy.orm import Session

from matchyard.stats import sprt
from matchyard.wire.gates import (
    BEST,
    CHAMPION,
    POOL,
    ChampionView,
    CheckKind,
    CheckState,
    CheckView,
    GateRules,
    GateView,
    SprtView,
)
from matchyard.wire.matches import MatchQuery, MatchView, Outcome
from matchyard_server.context import Server
from matchyard_server.gates.champions import current_reign
from matchyard_server.gates.checks import JOB_KIND, Evidence, evidence_of, hypotheses_of, main_hypotheses
from matchyard_server.gates.models import Check, Gate, Reign
from matchyard_server.matches.queries import list_matches

UNCHOSEN_RIVALS: Final = {BEST: "the best rated", CHAMPION: "the champion", POOL: "the champion"}
LOSSES_SHOWN: Final = 5
LOSSES_SEARCHED: Final = 500


def gate_view(server: Server, gate: Gate, reached_at: str | None = None) -> GateView:
    """`reached_at` is the address that the caller used, for the link to the gate's page."""
    checks = [_check_view(check) for check in gate.checks]
    site = (server.settings.public_url or reached_at or server.settings.url).rstrip("/")
    return GateView(
        id=gate.id,
        league=gate.league.name,
        entrant_id=gate.entrant_id,
        name=gate.entrant.name,
        rules=gate.rules,
        rule=_describe_rules(gate),
        state=gate.state,
        reason=gate.reason,
        promoted=gate.promoted,
        games=sum(check.games for check in checks),
        checks=checks,
        url=f"{site}/gates/{gate.id}",
        created_at=gate.created_at,
        ended_at=gate.ended_at,
    )


def champion_history(db: Session, league_id: int) -> list[ChampionView]:
    """Newest first."""
    reigns = db.scalars(select(Reign).filter_by(league_id=league_id).order_by(Reign.id.desc())).all()
    current = current_reign(db, league_id)
    return [champion_view(reign, current) for reign in reigns]


def champion_view(reign: Reign, current: Reign | None) -> ChampionView:
    entrant = {"entrant_id": reign.entrant_id, "name": reign.entrant.name}
    return ChampionView(**entrant, gate_id=reign.gate_id, since=reign.since, current=reign is current)


def worst_losses(db: Session, gate: Gate) -> list[MatchView]:
    """Faults and then the widest margins, among the latest losses to the opponent that it failed against."""
    if not gate.checks:
        return []
    check = next((check for check in gate.checks if check.state == CheckState.FAILED), gate.checks[0])
    query = MatchQuery(
        entrant=gate.entrant_id, opponent=check.opponent_id, outcome=Outcome.LOST, kind=JOB_KIND
    )
    losses = list_matches(db, gate.league, query, limit=LOSSES_SEARCHED).items
    return sorted(losses, key=lambda match: _severity(match, gate.entrant_id), reverse=True)[:LOSSES_SHOWN]


def describe_check(check: Check) -> str:
    opponent, purpose = check.opponent and check.opponent.name, ", to become champion" if check.holder else ""
    match check.kind:
        case CheckKind.NO_WORSE:
            return f"no worse than {opponent}"
        case CheckKind.BETTER | CheckKind.PROMOTION:
            return f"better than {opponent}{purpose}"
        case CheckKind.POOL:
            return f"no loss of {check.rules.pool_loss:g} Elo to {opponent}{purpose}"
        case CheckKind.EXCUSE:
            return f"no worse against {opponent} than {check.champion and check.champion.name} is{purpose}"
    return _fixed_rules(check.rules)[check.kind]


def describe_faults(gate: Gate) -> str:
    """Both sides', with the first of each. Nothing if no game was played."""
    checks = [evidence_of(check) for check in gate.checks]
    if not (games := sum(one.games for one in checks)):
        return ""
    own, theirs = sum(one.faults for one in checks), sum(one.opponent_faults for one in checks)
    own_first = next((f" ({one.first_fault})" for one in checks if one.first_fault), "")
    their_first = next((f" ({one.first_opponent_fault})" for one in checks if one.first_opponent_fault), "")
    return f"Faults in {games:,} games: {own:,} of its own{own_first}, {theirs:,} by opponents{their_first}."


def summarise(check: Check) -> str:
    evidence, hypotheses = evidence_of(check), hypotheses_of(check)
    if check.finding or not evidence.games:
        return check.finding or "No games yet."
    if hypotheses is None or evidence.sums.rounds < 2:  # One round gives no interval.
        return f"{evidence.games:,} games so far."
    elo, margin, _ = sprt.estimate(hypotheses, evidence.sums)
    excused = " The champion does as badly." if check.state == CheckState.EXCUSED else ""
    return f"{elo:+.0f} ± {margin:.0f} Elo after {evidence.games:,} games.{excused}"


def _describe_rules(gate: Gate) -> str:
    rules, parts = gate.rules, []
    if rules.rivals:
        rivals = [one.name for one in gate.rivals] or [UNCHOSEN_RIVALS.get(one, one) for one in rules.rivals]
        test = main_hypotheses(rules)
        parts.append(
            f"{'better' if rules.better else 'no worse'} than {' and '.join(rivals)} "
            f"(logistic Elo [{test.low:g}, {test.high:g}], alpha {test.alpha:g}, beta {test.beta:g})"
        )
    if rules.pool or POOL in rules.rivals:
        parts.append(f"no loss of {rules.pool_loss:g} Elo to any of {', '.join(rules.pool) or 'the pool'}")
    parts += _fixed_rules(rules).values()
    if rules.promote:
        parts.append("champion if it proves better")
    return "; ".join(parts)


def _fixed_rules(rules: GateRules) -> dict[CheckKind, str]:
    words = {}
    if rules.min_rating is not None:
        words[CheckKind.MIN_RATING] = f"a rating (mu) above {rules.min_rating:g}"
    if rules.no_new_findings:
        words[CheckKind.FINDINGS] = "no new finding of the guard"
    if rules.max_fault_rate is not None:
        words[CheckKind.FAULT_RATE] = f"faults in at most {100 * rules.max_fault_rate:g}% of its games"
    return words


def _check_view(check: Check) -> CheckView:
    evidence, hypotheses = evidence_of(check), hypotheses_of(check)
    return CheckView(
        kind=check.kind,
        rule=describe_check(check),
        opponent=check.opponent.name if check.opponent else None,
        for_title=check.holder is not None,
        state=check.state,
        summary=summarise(check),
        sprt=_sprt_view(check, hypotheses, evidence) if hypotheses else None,
        opponent_faults=check.evidence.get("opponent_faults") if evidence.games else 0,
        **evidence.model_dump(include={"games", "wins", "draws", "losses", "faults"}),
    )


def _sprt_view(check: Check, hypotheses: sprt.Hypotheses, evidence: Evidence) -> SprtView:
    seats = check.gate.league.seats
    path = {0: 0.0} | {seats * evidence.stride * step: llr for step, llr in enumerate(evidence.path, 1)}
    path[evidence.games] = evidence.llr
    estimate = sprt.estimate(hypotheses, evidence.sums) if evidence.sums.rounds > 1 else None
    elo, margin, superiority = estimate or (None, None, None)
    return SprtView(
        elo_bounds=(hypotheses.low, hypotheses.high),
        alpha=hypotheses.alpha,
        beta=hypotheses.beta,
        llr=evidence.llr,
        fail_at=hypotheses.fail_at,
        pass_at=hypotheses.pass_at,
        path=list(path.items()),
        elo=elo,
        elo_margin=margin,
        superiority=superiority,
        pentanomial=evidence.pentanomial if seats == 2 and check.kind != CheckKind.EXCUSE else None,
    )


def _severity(match: MatchView, entrant_id: int) -> tuple[bool, float]:
    seat = match.entrants.index(entrant_id)
    margin = max(match.scores) - match.scores[seat] if match.scores else match.ranks[seat]
    return match.faults[seat] is not None, margin
