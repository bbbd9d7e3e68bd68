"""Puts a finding in plain words: one sentence for what was seen, and one for what to do."""

import shlex
from collections.abc import Iterable
from typing import Final

from matchyard.stats.guard.attacks import FULLY_EXPLOITED, Safety
from matchyard.stats.guard.findings import Finding, Kind, Sign
from matchyard.stats.pairs import Integers
from matchyard.stats.ratings import Z_95
from matchyard_server.guard.analysis import Analysis

MOST_NAMED: Final = 6

FELL: Final = "fell from {before:.0%} at {early} to {after:.0%} at {late} (by {gap})"
UPSET: Final = "scores {score} against {opponents}, where other games suggest {before:.0%}"
UNSEEN: Final = "Overfitting in {run} would not show: "
MOVED: Final = "its rating moved by {gain} from {early} to {late}"
REASONS: Final = {
    Sign.FELL_AGAINST_EXPLOITERS: "{run}'s score against opponents trained to exploit it " + FELL,
    Sign.FELL_AGAINST_OUTSIDERS: "{run}'s score against outsiders ({opponents}) " + FELL,
    Sign.FELL_AGAINST_ONE: "{run}'s score against {opponents} " + FELL + ", beyond any general decline",
    Sign.LOSES_TO_OWN_PAST: "{run} at {late} scores {score} against its own past at {early}",
    Sign.UPSET: "{run} at {late} " + UPSET,
    Sign.WEAKNESS_FOUND: "{target} " + UPSET,
    Sign.STALLED: "{run} has stopped improving much: " + MOVED,
    Sign.STUCK: "{run} is stuck: it loses nearly every game to {opponents}, and " + MOVED,
    Sign.NO_OUTSIDER: UNSEEN + "it has no outsider",
    Sign.OUTSIDERS_UNMET: UNSEEN + "its latest checkpoints have hardly met outsiders",
    Sign.OUTSIDERS_OUT_OF_REACH: UNSEEN + "no outsider is near its strength",
}
REMEDIES: Final = {
    Kind.COLLAPSE: "Submit the checkpoint that {pick} names, and keep the entropy bonus higher.",
    Kind.OVERFIT: "Submit the checkpoint that {pick} names, and train against more varied opponents.",
    Kind.REGRESSED: "Look at what changed in training, and go back to the checkpoint that {pick} names.",
    Kind.EXPLOITED: "Watch those losses, and train against that style.",
    Kind.CYCLE: "No single rating can order them, so train and test against a pool, not only the latest.",
    Kind.BLIND: "Train a second, independent run, or enter somebody else's bot with `--held-out`.",
    Kind.PLATEAU: "Change the training, or stop it and submit the checkpoint that {pick} names.",
}


def message(found: Finding, analysis: Analysis, league: str) -> str:
    pick = f"`matchyard pick --league {league} --run {shlex.quote(found.run or '')}`"
    return f"{reason(found, analysis)} {REMEDIES[found.kind].format(pick=pick)}"


def reason(found: Finding, analysis: Analysis) -> str:
    margin = Z_95 * found.error
    if found.ring:
        first, *rest = map(analysis.name, found.witness)
        wins = zip([*rest, first], found.ring, strict=True)
        text = f"{first} beats " + ", which beats ".join(f"{name} ({_percent(*win)})" for name, win in wins)
    else:
        text = REASONS[found.sign].format(
            run=found.run,
            target=analysis.name(found.late[-1]),
            opponents=listing(map(analysis.party_name, found.opponents)),
            early=_steps(analysis, found.early),
            late=_steps(analysis, found.late),
            before=found.before,
            after=found.after,
            score=_percent(found.after, found.error),
            gap=f"{100 * (found.before - found.after):.0f} ± {100 * margin:.0f} points",
            gain=f"{round(found.after - found.before):+} ± {margin:.0f} Elo",
        )
    if found.narrowed:
        text += ", as its {} fell from {:.2f} to {:.2f}".format(*found.narrowed)
    elif found.own_gain_elo is not None:
        text += f", while it gained {found.own_gain_elo:.0f} Elo on its own past"
    elif found.kind is Kind.CYCLE and not found.ring:
        text += ", though it clearly beats checkpoints that beat those"
    return f"{text}{'' if found.confirmed else ', but that is not certain yet'}."


def holds_up(safety: Safety, analysis: Analysis) -> str:
    """Why a run is sound."""
    if safety.scores.max() < FULLY_EXPLOITED:
        return "An exploiter can beat every checkpoint alike, and its other results show no fall."
    best = safety.scores.argmax()
    newest = f"step {analysis.step(safety.checkpoints[-1])} keeps {safety.scores[-1]:.0%}"
    safest = f"the safest, step {analysis.step(safety.checkpoints[best])}, keeps {safety.scores[best]:.0%}"
    rest = "no earlier one kept more" if best == len(safety.scores) - 1 else safest
    return f"Against an opponent trained to exploit it, {newest}, and {rest}."


def listing(names: Iterable[str]) -> str:
    words = list(dict.fromkeys(names))
    if len(words) > MOST_NAMED:
        words = [*words[: MOST_NAMED - 1], f"{len(words) - MOST_NAMED + 1} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _percent(share: float, error: float) -> str:
    return f"{share:.0%} ± {100 * Z_95 * error:.0f}"


def _steps(analysis: Analysis, checkpoints: Integers) -> str:
    steps = list(map(analysis.step, checkpoints)) or [0]
    return f"step {steps[0]}" if len(steps) == 1 else f"steps {min(steps)}-{max(steps)}"
