"""Which layer of a model differs from a structured case: hyperprior, prior or likelihood."""

from typing import Any

import numpy as np

from validation._checks.density import Diagnosis, offset
from validation._checks.probing import Probe, difference
from validation._core.arrays import Array
from validation._core.readings import has_the_shape
from validation._core.wording import apart
from validation._density.explain.account import Strength
from validation._density.explain.parts import Parts, Split
from validation._references import structures

Offsets = dict[str, float | None]  # A layer is off by this constant, or by None if that varies.


class Layers:
    @np.errstate(all="ignore")
    def __init__(self, probe: Probe) -> None:
        self._parts, self._probe = Parts(probe), probe
        self._reference: Any = probe.reference
        self._model: Any = probe.model
        each = (self._offsets(split) for split in self._parts.splits())
        self.offsets = max(each, key=_strength)

    @np.errstate(all="ignore")
    def diagnosis(self) -> Diagnosis:
        reference, slack = self._reference, self._parts.slack
        constant, strength = offset(self._probe.residual, slack), _strength(self.offsets)
        if constant and (named := reference.name_constant(constant, slack.min())):
            return Diagnosis(named, named, strength)
        if empty := self._empty_segment():
            return Diagnosis(empty, empty, strength)
        wrong = [layer for layer, found in self.offsets.items() if found is None]
        wrong = wrong or [layer for layer, found in self.offsets.items() if found]
        if not wrong:
            return Diagnosis(strength=strength)
        # A constant may lie in any layer of a right model, as when a sum is in a Potential.
        agrees = [
            f"The {layer} agrees{', but for a constant' * bool(found)}."
            for layer, found in self.offsets.items()
            if layer not in wrong
        ]
        text = " ".join([*map(self._what_is_wrong, wrong), *agrees])
        return Diagnosis(text, text if len(wrong) == 1 else None, strength)

    @np.errstate(all="ignore")
    def bear_out(self, is_order_guessed: bool) -> bool:
        """Whether one layer alone is wrong, so that the variables were taken rightly."""
        wrong = [layer for layer, found in self.offsets.items() if found is None]
        if wrong == ["likelihood"] and is_order_guessed:
            return not self._agrees_in_any_order()
        return len(wrong) <= 1

    def _empty_segment(self) -> str | None:
        """Name a change point that reaches an end of the data, if nothing else is wrong."""
        probe, size = self._probe, len(self._reference.case.data["y"])
        if "change" not in probe.point or None in self.offsets.values():
            return None
        extra = set(probe.point["change"][np.isposinf(probe.residual)].ravel().tolist())
        if not extra or not extra <= {0, size}:
            return None
        own = {"first" if place == 0 else "second" for place in extra}
        allowed = own | {self._reference.case.prior.may_be_empty} - {None}
        which, meant = (each.pop() if len(each) == 1 else "either" for each in (own, allowed))
        return (
            f"The model lets {which if which == 'either' else f'the {which}'} segment be empty. "
            f'If that is meant, give the case may_be_empty="{meant}".'
        )

    def _agrees_in_any_order(self) -> bool:
        """Where all the groups or coefficients are alike, their order cannot matter."""
        model, reference = self._model, self._reference
        alike = np.linspace(-1, 1, self._probe.typical)[:, None]
        x = np.where(model.is_indicator[model.is_open], self._probe.x[: len(alike)], alike)
        own = model.constrain(x)
        point = {name: own[name].reshape(-1, *p.shape) for name, p in reference.parameters.items()}
        _, observed, *potentials = model.whole.terms(model.with_the_rest(x))
        return has_the_shape(sum(potentials, observed), reference.log_likelihood(point))

    def _offsets(self, split: Split) -> Offsets:
        parts, unknowns = self._parts, self._reference.unknowns
        found = {"prior": parts.offset(split.log_prior, parts.exact_prior)}
        if unknowns == list(self._reference.parameters):
            found = {"hyperprior": found["prior"]}
        elif unknowns and (own := self._log_density_of(unknowns, split)) is not None:
            expected = structures.joint(self._reference.case.posterior).log_hyperprior(parts.point)
            rest = split.log_prior - own, parts.exact_prior - expected
            found = {"hyperprior": parts.offset(own, expected), "prior": self._where_finite(*rest)}
        return found | {
            "likelihood": self._where_finite(split.log_likelihood, parts.exact_likelihood)
        }

    def _where_finite(self, found: Array, expected: Array) -> float | None:
        """Where an earlier layer has no mass on either side, a later one cannot be seen."""
        is_seen = ~np.isnan(found) & ~np.isnan(expected)
        # It may be what is left of a far larger sum, in which another layer is wrong.
        slack = self._parts.slack + 1e-12 * np.nan_to_num(np.abs(self._probe.log_density), posinf=0)
        return offset(difference(found, expected), np.where(is_seen, slack, np.inf))

    def _log_density_of(self, unknowns: list[str], split: Split | None = None) -> Array | None:
        """The model's prior of these unknowns, if as many of its coordinates make them."""
        model, block, x = self._model, self._model.block, self._probe.x
        whole_x = model.with_the_rest(x)
        behind = block.free_behind(*(block.outputs[name] for name in unknowns))
        names = [name for name in model.whole.names if block.model[name] in behind]
        columns = np.isin(model.owners[model.is_open], names)
        if columns.sum() != len(unknowns):
            return None
        slopes = [model.pull_back(x, {name: np.ones(len(x))})[:, columns] for name in unknowns]
        logs = (
            model.whole.log_density_of(names, whole_x) - np.linalg.slogdet(np.stack(slopes, 1))[1]
        )
        for name, term in zip(model.whole.potentials, model.whole.terms(whole_x)[2:], strict=True):
            own = block.model.named_vars.get(name)
            if (
                split
                and name in split.potentials
                and own is not None
                and block.free_behind(own) <= behind
            ):
                logs = logs + term
        return np.asarray(logs)

    def _what_is_wrong(self, layer: str) -> str:
        if constant := self.offsets[layer]:
            return f"The log of the {layer} is off by {constant:+.6g}."
        if layer == "hyperprior":
            return f"The hyperprior is at fault. {self._wrong_unknowns()}".strip()
        if layer == "prior":
            given = ", given the unknowns," if "hyperprior" in self.offsets else ""
            return f"The prior{given} differs; the case says {self._reference.case.prior}."
        y, seen = self._reference.case.data["y"], self._model.observations()
        if (
            len(seen) == 1
            and seen[0].size == y.size
            and not np.allclose(seen[0].ravel(), y.ravel())
        ):
            has, says = apart(seen[0].ravel(), y.ravel(), 6)
            return f"The likelihood differs: it observes {has}, and the case has {says}."
        return "The likelihood differs."

    def _wrong_unknowns(self) -> str:
        found = []
        for name, own in (structures.distributions(self._reference.case.prior) or {}).items():
            logs = self._log_density_of([name])
            if (
                logs is not None
                and self._parts.offset(logs, own.logpdf(self._probe.point[name])) is None
            ):
                found.append(f"That of {name} differs; the case says {own}.")
        return " ".join(found)


class NamedLayers(Layers):
    """The same for a model in another language, which has terms and no graph."""

    def diagnosis(self) -> Diagnosis:
        return Diagnosis() if self._parts.splits()[0].is_assumed else super().diagnosis()

    def bear_out(self, is_order_guessed: bool) -> bool:
        """With no graph to show that the order is harmless, the likelihood itself must agree."""
        return not self._parts.splits()[0].is_assumed and self.offsets["likelihood"] is not None

    def _log_density_of(self, unknowns: list[str], split: Split | None = None) -> Array | None:
        model, quantities = self._model.named, [self._model.quantities[name] for name in unknowns]
        if not all(quantity.is_free(model) for quantity in quantities):
            return None
        own, x = {quantity.pieces[0] for quantity in quantities}, self._probe.x
        return sum((t.total for t in model.log_terms(x) if t.variable in own), np.zeros(len(x)))


def _strength(offsets: Offsets) -> int:
    return sum(Strength.AGREES - bool(found) for found in offsets.values() if found is not None)
