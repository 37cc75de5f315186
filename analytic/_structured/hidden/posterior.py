"""The posterior of a mixture model or a hidden Markov model."""

from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from analytic._inputs import Array, Named, Shape
from analytic._prior import Seed, quietly, read_size
from analytic._structured.averages import Averages
from analytic._structured.hidden.components import InComponents
from analytic._structured.joint import Joint
from analytic._structured.posterior import JointPosterior


class LabelledPosterior(JointPosterior):
    """It holds `weights` or `transition`, and the family's parameters for each component.

    The labels are summed out. That sum is taken when it is first needed, and past its limit an
    `InputError` says what would fit. `log_joint` needs no such sum.

    Components with one prior can be swapped, so all of them have the same marginals. What tells
    them apart is in `together` and `occupied`.
    """

    def __init__(self, joint: Joint) -> None:
        self._joint = joint
        self._components: InComponents = joint.example  # type: ignore[assignment]

    @cached_property
    @quietly
    def _averages(self) -> Averages:  # type: ignore[override]
        return Averages(self._joint)

    def together(self) -> Array:
        """The probability that two observations share a label, as an N × N matrix."""
        return self._memberships[1].copy()

    def membership(self) -> Array:
        """The probability that each observation has each label, as an N × K matrix."""
        return self._memberships[0].copy()

    def occupied(self) -> Array:
        """The probability that 0, 1, …, K of the components have any observation."""
        return self._labellings.occupied.clip(0, 1)

    @quietly
    def sample(self, size: int | Shape = (), seed: Seed = None, *, labels: bool = False) -> Named:
        """Independent draws, with the axes of `size` first. They hold the `labels` if asked to."""
        shape, names = read_size(size), [*self._joint.variables, *["labels"] * labels]
        drawn = self._averages.at_the_mode.sample(max(1, prod(shape)), np.random.default_rng(seed))
        return {n: drawn[n][: prod(shape)].reshape(shape + drawn[n].shape[1:]) for n in names}

    def plot_together(self, order: Any = None, *, ax: Any = None) -> Any:
        """Draw `together` as a grid, and return Matplotlib's axes.

        `order` lists the observations. By default a mixture's are sorted by value, and a chain's
        stay as they came.
        """
        from matplotlib import pyplot

        y = self._components.given.data["y"]
        if order is None:
            is_sorted = y.ndim == 1 and not self._components.layout.is_chain
            order = np.argsort(y, kind="stable") if is_sorted else np.arange(len(y))
        order, ax = np.asarray(order), ax or pyplot.subplots(layout="constrained")[1]
        image = ax.imshow(self.together()[np.ix_(order, order)], vmin=0, vmax=1, cmap="Blues")
        ticks = np.arange(0, len(order), 1 + len(order) // 25)
        names = [f"{y[k]:.4g}" if y.ndim == 1 else str(k) for k in order[ticks]]
        ax.set_xticks(ticks, names, rotation=90)
        ax.set_yticks(ticks, names)
        ax.set(xlabel="observation", ylabel="observation")
        ax.figure.colorbar(image, ax=ax, label="probability of a shared label")
        return ax

    @property
    def _labellings(self) -> Any:
        self._averages  # noqa: B018  (It refuses a sum that rounding has spoilt.)
        return self._components.labellings

    @cached_property
    def _memberships(self) -> tuple[Array, Array]:
        each, together = self._labellings.memberships()
        return each.clip(0, 1), together.clip(0, 1)

    @cached_property
    def _glance(self) -> Named:
        """Where the components are all alike, their quantiles start alike and are found once."""
        drawn = super()._glance
        if len(self._components.layout.swappable) > 1:
            return drawn
        own = self._components.given.prior._parameters
        return drawn | {n: np.broadcast_to(drawn[n][:, :1], drawn[n].shape) for n in own}
