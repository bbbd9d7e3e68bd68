"""Puts a finding in plain words: who, since when, by how much, and what to do."""

import shlex
from collections.abc import Callable, Iterable
from typing import Final

from matchyard.stats.guard.findings import Finding, Kind, Sign
from matchyard.stats.pairs import Integers
from matchyard.stats.ratings import Z_95
from matchyard_server.guard.outlook import Outlook

MOST_NAMED: Final = 6


def sentence(finding: Finding, outlook: Outlook, league: str) -> str:
    writer = _Writer(finding, outlook, league)
    write: dict[Sign, Callable[[], str]] = {
        Sign.FELL_AGAINST_OUTSIDERS: writer.fell_against_outsiders,
        Sign.FELL_AGAINST_ONE: writer.fell_against_one,
        Sign.LOSES_TO_OWN_PAST: writer.loses_to_own_past,
        Sign.LOSES_BEYOND_RATINGS: writer.loses_beyond_ratings,
        Sign.WEAKNESS_FOUND: writer.weakness_found,
        Sign.CYCLE: writer.cycle,
        Sign.NARROWED: writer.narrowed,
        Sign.STALLED: writer.stalled,
        Sign.STALLED_AGAINST_OUTSIDERS: writer.stalled_against_outsiders,
        Sign.STUCK: writer.stuck,
        Sign.NO_OUTSIDER: writer.no_outsider,
        Sign.OUTSIDERS_UNMET: writer.outsiders_unmet,
        Sign.OUTSIDERS_OUT_OF_REACH: writer.outsiders_out_of_reach,
    }
    return write[finding.sign]()


def listing(names: Iterable[str]) -> str:
    words = list(dict.fromkeys(names))
    if len(words) > MOST_NAMED:
        words = [*words[: MOST_NAMED - 1], f"{len(words) - MOST_NAMED + 1} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _percent(share: float, error: float) -> str:
    return f"{share:.0%} ± {100 * Z_95 * error:.0f}"


class _Writer:
    def __init__(self, found: Finding, outlook: Outlook, league: str) -> None:
        self.found, self.outlook, self.league, self.run = found, outlook, league, found.run
        self.since = "" if found.since is None else f"step {outlook.step(found.since)}"
        self.gap = f"{100 * abs(found.before - found.after):.0f} ± {100 * Z_95 * found.error:.0f} points"
        self.pick = f"`matchyard pick --league {league} --run {shlex.quote(found.run or '')}`"

    def fell_against_outsiders(self) -> str:
        found = self.found
        outsiders = listing(map(self.outlook.party_name, found.opponents))
        fall = f"its score against outsiders ({outsiders}) {self._fall()}"
        if found.kind is Kind.REGRESSED:
            return (
                f"{self.run} has lost ground since {self.since}: {fall}, and no gain on its own past can be "
                f"seen. {self._go_back()}"
            )
        if found.own_gain_elo is not None:
            fall = f"it gained {found.own_gain_elo:.0f} Elo on its own past while {fall}"
        return (
            f"{self.run} has been overfitting since {self.since}: {fall}. Submit the checkpoint that "
            f"{self.pick} names, not the newest, and train against more varied opponents."
        )

    def fell_against_one(self) -> str:
        return (
            f"{self._who(self.found.opponents)} has exploited {self.run} since {self.since}: the run's score "
            f"against it {self._fall()}, more than any general loss of strength explains. {self._study()}"
        )

    def loses_to_own_past(self) -> str:
        found = self.found
        score = f"{self._who(found.late)} scored {found.after:.0%} against {self._who(found.early)}"
        if found.kind is Kind.REGRESSED:
            return (
                f"{self.run} has been weaker since {self.since}: {score}, which is {self.gap} short of even. "
                f"{self._go_back()}"
            )
        return (
            f"{self.run} has been exploited by its own past since {self.since}: {score}, where its other "
            f"games predict {found.before:.0%} (a gap of {self.gap}). It has forgotten how to beat that "
            "style, so keep old checkpoints among its training opponents."
        )

    def loses_beyond_ratings(self) -> str:
        found = self.found
        return (
            f"{self._who(found.opponents)} has exploited {self.run} since {self.since} or earlier: "
            f"{self._who(found.late)} scored {found.after:.0%} against it, where all other games predict "
            f"{found.before:.0%} (a gap of {self.gap}). {self._study()}"
        )

    def weakness_found(self) -> str:
        found = self.found
        return (
            f"{self._who(found.opponents)} exploits {self._who(found.late)}: it scores "
            f"{1 - found.after:.0%}, where the ratings or the best sparring partner suggest "
            f"{1 - found.before:.0%} (a gap of {self.gap}). Watch those matches, and mend the weakness "
            "before a rival finds it."
        )

    def cycle(self) -> str:
        ring = self.found.ring
        first, *rest = (self._who(link.entrants) for link in ring)
        wins = ", which beats ".join(
            f"{beaten} ({_percent(link.score, link.error)})"
            for link, beaten in zip(ring, [*rest, first], strict=True)
        )
        others = " There are more cycles around them." * (len(self.found.late) > len(ring))
        return (
            f"{first} beats {wins}.{others} No single rating can order them: judge by the Nash rating or the "
            "worst opponent, and test against a pool of opponents, not only the latest."
        )

    def narrowed(self) -> str:
        found = self.found
        what = "its action spread"
        if found.fact != "action_spread":
            what = f"the spread of its {found.fact} between matches"
        loss = _percent(1 - found.after / found.before, found.error / found.before)
        return (
            f"{self.run}'s play has narrowed since {self.since}: {what} fell from {found.before:.3g} to "
            f"{found.after:.3g} (by {loss}), and it is no stronger for it. Raise the entropy bonus, or train "
            "against more varied opponents."
        )

    def stalled(self) -> str:
        creeps = self.found.after - self.found.before > Z_95 * self.found.error
        return (
            f"{self.run} has {'hardly' if creeps else 'not'} improved since {self.since}: "
            f"{self._rating_change()}. Change the training, or stop it and submit the checkpoint that "
            f"{self.pick} names."
        )

    def stuck(self) -> str:
        outsiders = listing(map(self.outlook.party_name, self.found.opponents))
        return (
            f"{self.run} has been stuck since {self.since}: it loses nearly every game to {outsiders}, and "
            f"{self._rating_change()}. Check its rewards and its entropy bonus, or give it weaker opponents."
        )

    def stalled_against_outsiders(self) -> str:
        found = self.found
        return (
            f"{self.run} has improved only against itself since {self.since}: it gained "
            f"{found.own_gain_elo:.0f} Elo on its own past, while its score against outsiders went from "
            f"{found.before:.0%} to {found.after:.0%} (a change of {self.gap}). It may be going round in "
            "circles, so train against older checkpoints and more varied opponents."
        )

    def no_outsider(self) -> str:
        return self._blind("it has no outsider (its owner's checkpoints and training opponents do not count)")

    def outsiders_unmet(self) -> str:
        games = f"only {self.found.after:.0f} games" if self.found.after >= 2 else "next to no games"
        return self._blind(f"its latest checkpoints have {games} against outsiders near their strength")

    def outsiders_out_of_reach(self) -> str:
        found = self.found
        return self._blind(
            f"no outsider is near its strength. Against the closest, {self._who(found.opponents)}, it scores "
            f"{_percent(found.after, found.error)}"
        )

    def _blind(self, cause: str) -> str:
        newest = self.outlook.snapshot.entrants[int(self.found.late[-1])]
        remedy = "Import its results against somebody else's bot"
        if newest.playable:
            search = f"matchyard exploit {shlex.quote(newest.name)} --league {self.league}"
            remedy = f"Enter somebody else's bot with `--held-out`, or search for an opponent with `{search}`"
        return f"Overfitting in {self.run} could not be seen since {self.since}: {cause}. {remedy}."

    def _go_back(self) -> str:
        return f"Look at what changed in training, and go back to the checkpoint that {self.pick} names."

    def _study(self) -> str:
        return f"Watch those losses and train against its style; {self.pick} names the safest checkpoint."

    def _rating_change(self) -> str:
        found = self.found
        gain = f"{round(found.after - found.before):+} ± {Z_95 * found.error:.0f} Elo"
        return f"from {self._steps(found.early)} to {self._steps(found.late)} its rating moved by {gain}"

    def _fall(self) -> str:
        found = self.found
        early, late = self._steps(found.early), self._steps(found.late)
        return f"fell from {found.before:.0%} at {early} to {found.after:.0%} at {late} (by {self.gap})"

    def _who(self, entrants: Integers) -> str:
        """One entrant, or some checkpoints of one run."""
        if len(entrants) == 1:
            return self.outlook.name(entrants[0])
        return f"{self.outlook.party_name(entrants[0])} at {self._steps(entrants)}"

    def _steps(self, checkpoints: Integers) -> str:
        steps = list(map(self.outlook.step, checkpoints))
        return f"step {steps[0]}" if len(steps) == 1 else f"steps {min(steps)}-{max(steps)}"
