"""List what differs between a model and a fit that is not of it."""

from analytic import InputError
from validation._core.contracts import NamedModel
from validation._core.wording import listed
from validation._fit.derived import strangers
from validation._fit.stored import Stored

_MOST_TRIED = 20


def explain_mismatch(stored: Stored, model: NamedModel) -> InputError | None:
    """There is no error if the variables fit, or if the file could not be read at all."""
    loader, params = stored.loader, stored.params or {}
    if not loader.names(model, params):
        return None
    held, differences = loader.holds(model.shapes, model, params), []
    if missing := [name for name in model.shapes if name not in [*held, *model.discrete]]:
        differences.append(f"The fit lacks {listed(missing)}")
    for name in held[:_MOST_TRIED]:
        try:
            own = {name: params[name]} if name in params else None
            loader.load({name: model.shapes[name]}, own, model.axes)
        except InputError as error:
            if error.field != name and not error.field.endswith(f": {name}"):
                return None
            differences.append(f"{name} {error.problem}")
    if not differences:
        return None
    if extra := strangers(stored, model):
        differences.append(f"The model has no {listed(extra, 'or')}")
    advice = "If a variable only has another name, give params (--param)"
    return InputError("fit", f"does not match the model. {'. '.join([*differences, advice])}")
