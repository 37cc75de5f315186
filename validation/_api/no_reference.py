"""`check_model` with no case and no second model: against a simulator, or its own draws."""

from typing import Any

from validation._api.gradients import with_its_gradient
from validation._api.languages import as_generative
from validation._api.model_options import ModelOptions
from validation._core.results import Assessment
from validation._simulated.check import check_simulated


def check_alone(built: Any, simulator: Any, options: ModelOptions) -> Assessment:
    found = check_simulated(
        as_generative(built),
        simulator,
        params=options.params,
        accept_constant=options.accept_constant,
        seed=options.seed,
        effort=options.effort,
        false_alarm=options.false_alarm,
    )
    return with_its_gradient(found, built, options.seed, even_if_stock=True)
