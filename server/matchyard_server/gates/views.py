"""Gates as the API and the pages show them."""

from matchyard.stats import sprt
from matchyard.wire.gates import CheckKind, CheckState, CheckView, GateView, SprtView
from matchyard_server.context import Server
from matchyard_server.gates.evidence import Evidence, evidence_of
from matchyard_server.gates.models import Check, Gate
from matchyard_server.gates.rules import describe_check, describe_rules, hypotheses_of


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
        rule=describe_rules(gate),
        state=gate.state,
        reason=gate.reason,
        promoted=gate.promoted,
        games=sum(check.games for check in checks),
        checks=checks,
        url=f"{site}/gates/{gate.id}",
        created_at=gate.created_at,
        ended_at=gate.ended_at,
    )


def summarise(check: Check) -> str:
    evidence, hypotheses = evidence_of(check), hypotheses_of(check)
    if check.finding or not evidence.games:
        return check.finding or "No games yet."
    if hypotheses is None:
        return f"{evidence.games:,} games so far."
    elo, margin, _ = sprt.estimate(hypotheses, evidence.sums)
    excused = " The champion does as badly." if check.state == CheckState.EXCUSED else ""
    return f"{elo:+.0f} ± {margin:.0f} Elo after {evidence.games:,} games.{excused}"


def _check_view(check: Check) -> CheckView:
    evidence, hypotheses = evidence_of(check), hypotheses_of(check)
    return CheckView(
        kind=check.kind,
        rule=describe_check(check),
        opponent=check.opponent.name if check.opponent else None,
        state=check.state,
        summary=summarise(check),
        sprt=_sprt_view(check, hypotheses, evidence) if hypotheses else None,
        **evidence.model_dump(include={"games", "wins", "draws", "losses", "faults"}),
    )


def _sprt_view(check: Check, hypotheses: sprt.Hypotheses, evidence: Evidence) -> SprtView:
    seats = check.gate.league.seats
    path = {0: 0.0} | {seats * evidence.stride * step: llr for step, llr in enumerate(evidence.path, 1)}
    path[evidence.games] = evidence.llr
    elo, margin, superiority = sprt.estimate(hypotheses, evidence.sums) if evidence.games else (None,) * 3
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
