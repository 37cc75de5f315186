"""Hold a model's density against simulated sets of parameters and data.

If the model is right, each set's parameters are a draw from the posterior of its own data. So
this does the work of simulation-based calibration, with no fitting.
"""

from dataclasses import dataclass, replace

import numpy as np

from validation._core.arrays import Named
from validation._core.contracts import Joint
from validation._core.verdicts import DOUBT, Reading
from validation._core.wording import apart, listed
from validation._draws.posterior import TOLERANCE
from validation._simulated.probe import Probe
from validation._simulated.probes import Prober
from validation._simulated.sets import Sets, sort_sets
from validation._simulated.tallies import Tally, plainest, tally, would_catch

_FEWEST_SOUND = 100
_OFTEN = 0.01  # Fewer sets than this may be ruled out by a library's rounding alone.
_SMALL_TERM = 0.1  # A term whose sd is fewer nats than this hardly changes the distribution.
_MOST_NAMED = 3
_NARROW_THE_PRIORS = "Narrow the priors for this check, in the model and in any simulator."


@dataclass(frozen=True)
class SetsCheck:
    joint: Joint
    is_forward: bool  # The model drew the sets itself.
    along_the_data: bool
    rng: np.random.Generator

    @np.errstate(all="ignore")
    def read(self, level: float, derived: Named) -> Reading:
        """`derived` holds what the sets say of variables that the model works out itself."""
        unchecked = list(self.joint.unchecked)
        reading = self._read(level, derived, unchecked)
        return replace(reading, unchecked=tuple(unchecked))

    def _read(self, level: float, derived: Named, unchecked: list[str]) -> Reading:
        model = self.joint.model
        sets = sort_sets(model, self.joint.sets | derived)
        if obstacle := self._obstacle(sets):
            return obstacle
        prober = Prober(self.joint, sets, self.rng)
        if proof := self._wrongly_derived(sets, derived) or self._ignored_term(prober):
            return proof
        given = [*self.joint.observed, *self.joint.inputs, *unchecked]
        parameters = [name for name in model.shapes if name not in given and model.widths[name]]
        unchecked += [n for n in parameters if not np.ptp(sets.values[n], axis=0).any()]
        limits = [limit for name in self.joint.observed for limit in prober.ties(name)]
        unchecked += [name for name in parameters if name in limits and name not in unchecked]
        probes = [p for n in parameters if n not in unchecked for p in prober.of_a_parameter(n)]
        data, notes, excuse = self._data_to_probe(prober)
        probes += [probe for name in data for probe in prober.of_the_data(name)]
        if not probes:
            nothing = "No variable is left to test: each is improper, fixed or cannot be drawn."
            return Reading(shortfall=nothing, is_last=True)
        if not parameters or {*parameters} <= {*unchecked}:
            unchecked += [name for name in self.joint.observed if name not in data]
        reading = self._judge(probes, prober, level, excuse)
        if idle := [n for n in self.joint.inputs if self._is_idle(n, prober)]:
            unchecked += idle
            notes.append(f"No term of the model depends on {listed(idle)}.")
        if not (self.joint.observed or self.joint.inputs or prober.free_standing or unchecked):
            notes.append("The model observes nothing.")
        return replace(reading, notes=(*reading.notes, *notes))

    @property
    def _values(self) -> str:
        return "its own random draws" if self.is_forward else "the simulated values"

    def _obstacle(self, sets: Sets) -> Reading | None:
        if sets.ruled_out >= _OFTEN * sets.total:
            cause = f"The model rules out values of {sets.culprit} that the simulator gives."
            if self.is_forward:
                what = f"the term {sets.culprit}"
                if sets.culprit in sets.values:
                    what = f"a constraint on {sets.culprit}, such as an ordering"
                cause = f"Forward sampling ignores {what}, so the prior predictive is wrong."
            code = "ignored-in-forward-sampling" if self.is_forward else "simulated-value-ruled-out"
            return _proof(code, sets.culprit, f"{self._ruled_out(sets)} {cause}", cause)
        if len(sets.x) < _FEWEST_SOUND:
            return Reading(shortfall=self._too_extreme(sets), is_last=True)
        return None

    def _ruled_out(self, sets: Sets) -> str:
        return (
            f"The model has no density at {sets.ruled_out:,} of the {sets.total:,} sets. "
            f"In the first, {sets.reason}."
        )

    def _too_extreme(self, sets: Sets) -> str:
        return (
            f"{sets.total - len(sets.x):,} of the {sets.total:,} sets overflow, or hold numbers "
            f"that floats cannot resolve. {_NARROW_THE_PRIORS}"
        )

    def _wrongly_derived(self, sets: Sets, derived: Named) -> Reading | None:
        for name, ours in self.joint.model.values(sets.x, derived).items():
            ours, theirs = (v.reshape(len(v), -1) for v in (ours, sets.values[name]))
            slack = 1e-4 * np.abs(theirs).max(1, keepdims=True) + 1e-6
            if (differs := np.abs(ours - theirs) > slack).any(1).mean() > 5 * _OFTEN:
                row = differs.any(1).argmax()
                shown = apart(ours[row].squeeze(), theirs[row].squeeze())
                cause = f"The model works out {name} otherwise than the simulator"
                finding = f"{cause}: in one set it has {shown[0]}, against {shown[1]}."
                return _proof("wrong-derived-value", name, finding, cause)
        return None

    def _ignored_term(self, prober: Prober) -> Reading | None:
        for name, totals in prober.free_standing.items() if self.is_forward else ():
            if (sd := totals.std()) > _SMALL_TERM:
                cause = f"Forward sampling ignores the term {name}"
                return _proof(
                    "ignored-in-forward-sampling",
                    name,
                    f"{cause}, whose sd over the draws is {sd:.2g} nats. So the prior predictive "
                    "is not that of the model. The posterior may still be right: a simulator can "
                    "show that.",
                    f"{cause}.",
                )
        return None

    def _is_idle(self, name: str, prober: Prober) -> bool:
        varies = np.ptp(prober.sets.values[name], axis=0).any()
        return bool(varies) and name not in self.joint.sources and not prober.terms_with(name)

    def _data_to_probe(self, prober: Prober) -> tuple[list[str], list[str], str]:
        """The observed variables to move, notes on the rest, and any doubt about moving them.

        Other data that vary may follow from the observed ones, as a flag for censoring does.
        """
        joint, values = self.joint, prober.sets.values
        varied = [
            name
            for name in (joint.inputs if joint.observed else ())
            if np.ptp(values[name], axis=0).any() and prober.terms_with(name)
        ]
        flags = [name for name in varied if np.isin(values[name], [0, 1]).all()]
        copies = [n for n in varied for y in joint.observed if np.array_equal(values[n], values[y])]
        copies += [limit for name in joint.observed for limit in prober.ties(name)]
        if (joint.inputs and not joint.observed) or flags or copies or not self.along_the_data:
            note = "The likelihood was tested along the parameters alone, and not along the data."
            return [], [note], ""
        excuse = (
            f"But that holds only if {listed(varied)} is drawn before the observed data, and "
            "apart from them. To test the parameters alone, pass accept_constant=True."
        )
        return list(joint.observed), [], excuse if varied else ""

    def _judge(self, probes: list[Probe], prober: Prober, level: float, excuse: str) -> Reading:
        sets = prober.sets
        tallies = [each for probe in probes for each in tally(probe, sets, self.joint.model.owners)]
        tallies.sort(key=lambda each: each.log_p)
        p_value = float(min(1, len(probes) * np.exp(tallies[0].log_p)))
        bar = np.log((level if p_value < level else DOUBT) / len(probes))
        found = [each for each in tallies if each.log_p < bar]
        shifts: dict[str, float] = {}
        along = {probe.variable for probe in probes if probe.kind != "point mass"}
        for probe in (p for p in probes if p.kind != "point mass" or p.variable not in along):
            shift = would_catch(probe, sets.lost, level / len(probes))
            shifts[probe.variable] = min(shift, shifts.get(probe.variable, np.inf))
        bluntest = max(shifts, key=shifts.__getitem__)
        reading = Reading(
            p_value=p_value,
            sharp=shifts[bluntest] <= TOLERANCE and not sets.ruled_out,
            assurance=f"The density agrees with {len(sets.x):,} sets from "
            f"{'its own forward sampling' if self.is_forward else 'the simulator'}. A shift of "
            f"{shifts[bluntest]:.2g} sd in the distribution of any variable would have failed.",
            shortfall=self._shortfall(sets, bluntest, shifts[bluntest]),
            would_catch=shifts[bluntest] if np.isfinite(shifts[bluntest]) else None,
            fault="model",
            is_last=bool(sets.ruled_out) or sets.lost > TOLERANCE / 4,
        )
        return self._with_findings(reading, found, prober, excuse) if found else reading

    def _with_findings(
        self, reading: Reading, found: list[Tally], prober: Prober, excuse: str
    ) -> Reading:
        """An error in one term upsets its neighbours' posteriors too, so own terms come first."""
        own = [each for each in found if each.probe.kind != "posterior"]
        names = [*dict.fromkeys(each.probe.variable for each in own or found)]
        named = [
            plainest([each for each in own or found if each.probe.variable == name])
            for name in names[: _MOST_NAMED if own else 1]
        ]
        texts, cause = [each.say(self._values) for each in named], f"{named[0].fault}."
        code, variables = named[0].code, [name for each in named for name in each.variables]
        if others := names[len(named) :]:
            texts.append(f"It shows in {listed(others)} too.")
        children = [term for term in prober.terms_with(names[0]) if term != names[0]]
        if children and prober.priors_stand_alone and not (own or named[0].forecast):
            cause = f"The error lies in how {listed(children, 'or')} depends on {names[0]}."
            texts.append(f"Its own prior agrees. {cause}")
            code, variables = "wrong-dependence", [names[0], *children]
        if self.is_forward and own:
            cause = f"The random draws of {named[0].probe.variable} disagree with its log density."
            texts.append(cause)
            code = "draws-disagree-with-density"
        in_the_data = all(each.probe.variable in self.joint.observed for each in found)
        return replace(
            reading,
            finding=" ".join(texts),
            code=code,
            variables=tuple(dict.fromkeys(variables)),
            excuse=excuse if in_the_data else "",
            details={"cause": cause, "ranks": [each.plot() for each in named]},
        )

    def _shortfall(self, sets: Sets, name: str, shift: float) -> str:
        if sets.ruled_out:
            return f"{self._ruled_out(sets)} That is rare enough to be rounding, and is no proof."
        if sets.lost > TOLERANCE / 10:
            return self._too_extreme(sets)
        if not shift < 1:
            return f"The sets say next to nothing of the distribution of {name}."
        return (
            f"These {len(sets.x):,} sets could show a shift of {shift:.2g} sd in {name}, but not "
            f"one of {TOLERANCE}. Raise effort (--effort)."
        )


def _proof(code: str, name: str, finding: str, cause: str) -> Reading:
    details = {"cause": cause}
    return Reading(
        0.0, finding=finding, code=code, variables=(name,), fault="model", details=details
    )
