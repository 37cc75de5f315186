"""Whether a user's model predicts the observation that a case's predictive is about."""

from contextlib import suppress

import numpy as np

from validation._core.arrays import Array, Named, take
from validation._languages.pymc import forward
from validation._languages.pymc.blocks import Block
from validation._references import priors
from validation._references.case import Case
from validation._references.numbers import next_design

_TRIED = 1000


def predict_like(block: Block, case: Case, draws: Named, rng: np.random.Generator) -> Array | None:
    """Draw the model's last observation afresh, if its density is that of the case's last one.

    A right model may observe totals, or put its data in another order, and so predict otherwise.
    """
    with suppress(Exception):  # A model need not be able to predict at all.
        model, some, design = block.as_written, take(draws, slice(_TRIED)), next_design(case)
        point = {
            name: some[block.names[name]].reshape(-1, *parameter.shape)
            for name, parameter in priors.parameters(case.prior).items()
        }
        y = priors.observe(case.prior, point, design, rng)
        known = {key: values[None] for key, values in design.items() if key in case.data}
        expected = priors.log_likelihood(case.prior, point, known | {"y": y[:, None]})
        found = forward.prediction_density(model.model)(*(some[n] for n in model.names), y)[0]
        if np.allclose(found, expected, rtol=1e-4, atol=1e-4):
            return model.predict(draws, rng)
    return None
