"""What a gate's rules ask of each check, in numbers and in words."""

from dataclasses import replace
from typing import Final

from matchyard.stats import sprt
from matchyard.wire.gates import BEST, CHAMPION, POOL, CheckKind, GateRules
from matchyard_server.gates.models import Check, Gate

UNCHOSEN_RIVALS: Final = {BEST: "the best rated", CHAMPION: "the champion", POOL: "the champion"}


def hypotheses_of(check: Check) -> sprt.Hypotheses | None:
    """None for a check that plays a fixed number of games."""
    rules = check.gate.rules
    match check.kind:
        case CheckKind.NO_WORSE | CheckKind.BETTER:
            return main_hypotheses(rules)
        case CheckKind.POOL | CheckKind.EXCUSE:
            return replace(
                sprt.POOL_MEMBER, low=-rules.pool_loss, of_differences=check.kind == CheckKind.EXCUSE
            )
        case CheckKind.PROMOTION:
            return sprt.BETTER  # Not the candidate's to choose: the title is the whole league's.
    return None


def main_hypotheses(rules: GateRules) -> sprt.Hypotheses:
    usual = sprt.BETTER if rules.better else sprt.NO_WORSE
    return sprt.Hypotheses(*(rules.elo or (usual.low, usual.high)), rules.alpha, rules.beta or usual.beta)


def describe_rules(gate: Gate) -> str:
    rules, parts = gate.rules, []
    if rules.rival:
        rival = gate.rival.name if gate.rival else UNCHOSEN_RIVALS.get(rules.rival, rules.rival)
        test = main_hypotheses(rules)
        parts.append(
            f"{'better' if rules.better else 'no worse'} than {rival} "
            f"(logistic Elo [{test.low:g}, {test.high:g}], alpha {test.alpha:g}, beta {test.beta:g})"
        )
    if rules.pool or rules.rival == POOL:
        parts.append(f"no loss of {rules.pool_loss:g} Elo to any of {', '.join(rules.pool) or 'the pool'}")
    parts += [_describe_other(kind, rules) for kind in other_kinds(rules)]
    if rules.promote:
        parts.append("champion if it proves better")
    return "; ".join(parts)


def describe_check(check: Check) -> str:
    gate, opponent = check.gate, check.opponent and check.opponent.name
    match check.kind:
        case CheckKind.NO_WORSE:
            return f"no worse than {opponent}"
        case CheckKind.BETTER:
            return f"better than {opponent}"
        case CheckKind.POOL:
            return f"no loss of {gate.rules.pool_loss:g} Elo to {opponent}"
        case CheckKind.EXCUSE:
            return f"no worse against {opponent} than {gate.rival and gate.rival.name} is"
        case CheckKind.PROMOTION:
            return f"better than {opponent}, to become champion"
    return _describe_other(check.kind, gate.rules)


def other_kinds(rules: GateRules) -> list[CheckKind]:
    """The checks that are not against one opponent."""
    wanted = {
        CheckKind.MIN_RATING: rules.min_rating is not None,
        CheckKind.FINDINGS: rules.no_new_findings,
        CheckKind.FAULT_RATE: rules.max_fault_rate is not None,
    }
    return [kind for kind, is_wanted in wanted.items() if is_wanted]


def _describe_other(kind: CheckKind, rules: GateRules) -> str:
    if kind == CheckKind.MIN_RATING:
        return f"a rating (mu) above {rules.min_rating:g}"
    if kind == CheckKind.FAULT_RATE:
        return f"faults in at most {100 * (rules.max_fault_rate or 0):g}% of its games"
    return "no new finding of the guard"
