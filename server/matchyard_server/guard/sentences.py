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


class _Writer:
    def __init__(self, found: Finding, outlook: Outlook, league: str) -> None:
        self.found, self.outlook, self.league, self.run = found, outlook, league, found.run
        self.since = "" if found.since is None else f"step {outlook.step(found.since)}"
        self.gap = f"{100 * abs(found.before - found.after):.0f} ± {100 * Z_95 * found.error:.0f} points"
        self.pick = f"`matchyard pick --league {league} --run {shlex.quote(found.run or '')}`"

    def fell_against_outsiders(self) -> str:
        found = self.found
        fall = f"its score against outsiders ({listing(map(self.outlook.party_name, found.opponents))}) {self._fall()}"
        if found.kind is Kind.REGRESSED:
            return (
                f"{self.run} has lost ground since {self.since}: {fall}, and it shows no gain against its own "
                f"past either. Look at what changed in training, and go back to the checkpoint that {self.pick} names."
            )
        gained = (
            ""
            if found.own_gain_elo is None
            else f"it gained {found.own_gain_elo:.0f} Elo on its own past while "
        )
        return (
            f"{self.run} has been overfitting since {self.since}: {gained}{fall}. Submit the checkpoint that "
            f"{self.pick} names, not the newest, and train against more varied opponents."
        )

    def fell_against_one(self) -> str:
        opponent = self._who(self.found.opponents)
        return (
            f"{opponent} has exploited {self.run} since {self.since}: the run's score against it {self._fall()}, "
            f"far more than against anyone else. Watch those losses and train against its style; {self.pick} "
            "names the safest checkpoint."
        )

    def loses_to_own_past(self) -> str:
        found = self.found
        score = f"{self._who(found.late)} scored {found.after:.0%} against {self._who(found.early)}"
        if found.kind is Kind.REGRESSED:
            return (
                f"{self.run} has grown weaker by {self.since}: {score}, which is {self.gap} short of even. "
                f"Look at what changed in training, and go back to the checkpoint that {self.pick} names."
            )
        return (
            f"{self.run} is exploited by its own past since {self.since}: {score}, where its other games predict "
            f"{found.before:.0%} (a gap of {self.gap}). It has forgotten how to beat that style, so keep old "
            "checkpoints among its training opponents."
        )

    def loses_beyond_ratings(self) -> str:
        found = self.found
        return (
            f"{self._who(found.opponents)} has exploited {self.run} since {self.since} or earlier: "
            f"{self._who(found.late)} scored {found.after:.0%} against it, where all other games predict "
            f"{found.before:.0%} (a gap of {self.gap}). Watch those losses and train against its style; "
            f"{self.pick} names the safest checkpoint."
        )

    def weakness_found(self) -> str:
        found, target = self.found, self._who(self.found.late)
        return (
            f"{self._who(found.opponents)} exploits {target}: it scores {1 - found.after:.0%}, where the ratings or "
            f"the best sparring partner suggest {1 - found.before:.0%} (a gap of {self.gap}). Watch those "
            "matches, and mend the weakness before a rival finds it."
        )

    def cycle(self) -> str:
        ring = self.found.ring
        first, *rest = (self._who(link.entrants) for link in ring)
        wins = ", which beats ".join(
            f"{beaten} ({link.score:.0%} ± {100 * Z_95 * link.error:.0f})"
            for link, beaten in zip(ring, [*rest, first], strict=True)
        )
        more = len(self.found.late) - len(ring)
        others = (
            f" {more} more entrant{'s are' if more > 1 else ' is'} in cycles with them." if more > 0 else ""
        )
        return (
            f"{first} beats {wins}.{others} No single rating can order them: judge by the Nash rating or the "
            "worst opponent, and test against a pool of opponents, not only the latest."
        )

    def narrowed(self) -> str:
        found = self.found
        what = (
            "its action spread"
            if found.fact == "action_spread"
            else f"the spread of its {found.fact} between matches"
        )
        return (
            f"{self.run}'s play has narrowed since {self.since}: {what} fell from {found.before:.3g} to "
            f"{found.after:.3g} (by {1 - found.after / found.before:.0%} ± {100 * Z_95 * found.error / found.before:.0f}), "
            "and it is no stronger for it. Raise the entropy bonus, or train against more varied opponents."
        )

    def stalled(self) -> str:
        found = self.found
        return (
            f"{self.run} has stopped improving since {self.since}: {self._who(found.late)} rate "
            f"{round(found.after - found.before):+} ± {Z_95 * found.error:.0f} Elo against {self._who(found.early)}. "
            f"Change the training, or stop it and submit the checkpoint that {self.pick} names."
        )

    def no_outsider(self) -> str:
        return self._blind(
            "it has no outsider (its owner's checkpoints, and opponents that it trained against, do not count)"
        )

    def outsiders_unmet(self) -> str:
        games = f"only {self.found.after:.0f} games" if self.found.after else "no games"
        return self._blind(f"its latest checkpoints have {games} against outsiders near their strength")

    def outsiders_out_of_reach(self) -> str:
        found = self.found
        return self._blind(
            f"no outsider is near its strength. Against the closest, {self._who(found.opponents)}, it scores "
            f"{found.after:.0%} ± {100 * Z_95 * found.error:.0f}"
        )

    def _blind(self, cause: str) -> str:
        newest = self.outlook.snapshot.entrants[int(self.found.late[-1])]
        remedy = "Import its results against somebody else's bot"
        if newest.playable:
            search = f"matchyard exploit {shlex.quote(newest.name)} --league {self.league}"
            remedy = f"Enter somebody else's bot with --held-out, or search for an opponent with `{search}`"
        return f"Overfitting in {self.run} could not be seen since {self.since}: {cause}. {remedy}."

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
        return f"step {steps[0]}" if len(steps) == 1 else f"steps {min(steps)} to {max(steps)}"
