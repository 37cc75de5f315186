"""What a pass would claim of each variable, and which variables were too little tested."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from validation._core.results import Finding
from validation._core.verdicts import DOUBT
from validation._core.wording import listed
from validation._draws.posterior import TOLERANCE
from validation._simulated.planting import would_catch, would_catch_a_reversal
from validation._simulated.probe import Probe
from validation._simulated.probes import Prober
from validation._simulated.tallies import Tally, plainest, pulled_apart, tally


@dataclass
class Reach:
    prober: Prober
    level: float  # This is each probe's share of the false-alarm rate.
    shifts: dict[str, float] = field(default_factory=dict)  # The least that would be caught.
    unlinked: list[str] = field(default_factory=list)  # A reversed effect of these would not be.
    # Nor would that of these entries, though others of their variable show. The last weights of a
    # basis hardly have an effect, however many sets there are.
    faint: dict[str, list[str]] = field(default_factory=dict)
    rivals: dict[str, list[str]] = field(default_factory=dict)
    doubts: dict[str, Tally] = field(default_factory=dict)
    rests_on_a_guess: bool = False  # Some shift would have withheld the pass, but not failed.

    @property
    def blunt(self) -> list[str]:
        return [name for name, shift in self.shifts.items() if not shift <= TOLERANCE]

    @property
    def untested(self) -> list[str]:
        return [*dict.fromkeys([*self.blunt, *self.unlinked])]

    def plant_shifts(self, probes: list[Probe]) -> None:
        along = {probe.variable for probe in probes if probe.kind != "point mass"}
        for probe in (p for p in probes if p.kind != "point mass" or p.variable not in along):
            shift = would_catch(probe, self.prober.sets.lost, self.level)
            self.shifts[probe.variable] = min(shift, self.shifts.get(probe.variable, np.inf))

    def plant_reversals(self, probes: list[Probe]) -> None:
        structure, lost = self.prober.structure, self.prober.sets.lost
        for name in dict.fromkeys(probe.variable for probe in probes if probe.pulls):
            own = [probe for probe in probes if probe.variable == name and probe.pulls]
            apart = sorted({entry for probe in own for entry in pulled_apart(probe)})
            each: list[int | None] = [*apart] or [None]
            missed = [
                entry
                for entry in each
                if not any(would_catch_a_reversal(p, lost, self.level, entry) for p in own)
            ]
            real = [entry for entry in missed if structure.has_an_effect(name, entry)]
            if real and len(missed) >= len(apart):
                self.unlinked.append(name)
            elif real:
                self.faint[name] = [own[0].labels[entry] for entry in real if entry is not None]

    def try_the_likely_prior(self, name: str) -> None:
        """Another term may make up for it, so it can vouch for a prior and cannot fail one."""
        probes: list[Probe] = []
        with suppress(NotImplementedError):  # The model does not tell its terms apart.
            probes += self.prober.of_a_prior(name)
        sets, owners = self.prober.sets, self.prober.joint.model.owners
        tallies = [each for probe in probes for each in tally(probe, sets, owners)]
        if found := [each for each in tallies if each.log_p < np.log(DOUBT / len(probes))]:
            self.doubts[name] = plainest(found)
        elif probes:
            self.plant_shifts(probes)
            self.rests_on_a_guess = True

    def remarks(self, values: str) -> list[Finding]:
        """Why each of the `untested` is so. `values` says what the sets are."""
        found = [self._of_a_shift(name, values) for name in self.blunt]
        for name in [*self.unlinked, *self.faint]:
            entries = listed(self.faint.get(name, [name]), "or")
            children = listed(self.prober.structure.children(name), "or")
            text = (
                f"The sets say too little of how {children} depends on {entries}: even a wrong "
                "sign might pass. Raise effort (--effort), or give it more data or commoner events."
            )
            found.append(_note("effect-not-tested", name, text))
        return found

    def _of_a_shift(self, name: str, values: str) -> Finding:
        shift, count = self.shifts[name], len(self.prober.sets.x)
        if doubt := self.doubts.get(name):
            rivals = listed(self.rivals[name], "or")
            text = f"That is an error unless the rest of {rivals} makes up for it"
            text = f"{doubt.say(values)} {text}, which the data swamp too much to show."
            return _note("prior-in-doubt", name, text)
        text = f"The sets say next to nothing of the distribution of {name}."
        if shift < 1:
            text = (
                f"These {count:,} sets could show a shift of {shift:.2g} sd in {name}, but not "
                f"one of {TOLERANCE}. Raise effort (--effort)."
            )
        if name in self.rivals:
            text += " Its prior cannot be told from the terms that swamp it, so fewer rows help."
        return _note("distribution-not-tested", name, text)


def _note(code: str, name: str, message: str) -> Finding:
    return Finding(code=code, level="note", variables=[name], message=message)
