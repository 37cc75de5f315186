"""Check a model through its template, if one with the same outline has passed before.

Only a pass is taken from a template. Anything else is judged again on the model itself.
"""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import pymc as pm

from validation._api.model_options import ModelOptions
from validation._api.readings import check_block
from validation._checks.density import DensityCheck
from validation._core.contracts import NotApplicable
from validation._languages.pymc.mapping import Correspondence, read_model
from validation._languages.pymc.templates import Outline, Template, outline_of
from validation._references.cases import Cases

Found = tuple[Correspondence, DensityCheck | NotApplicable]

_MOST_KEPT = 32


@dataclass
class _Passed:
    words: dict[str, str]  # The model's variables were taken in this way.
    # These are made when the outline comes again, since most models are checked only once.
    made: tuple[Template, Correspondence] | None = None


_kept: dict[Hashable, _Passed] = {}


def with_reuse(
    check: Callable[[], Found], built: pm.Model, reference: Cases, options: ModelOptions
) -> Found:
    """`check` is the density check of the model itself."""
    if (params := _as_key(options.params)) is None or (outline := outline_of(built)) is None:
        return check()
    key = outline.key, params, len(reference.cases), *reference.parameters.items()
    passed, found = _kept.pop(key, None), None
    if passed:
        with suppress(Exception):  # The check of the model itself will say what is wrong.
            found = _check_template(passed, outline, reference, options)
    if not (found and _is_a_pass(found)):
        found = check()
        if _is_a_pass(found) and not (passed and passed.words == found[0].words):
            passed = _Passed(found[0].words)
    if passed:
        _kept[key] = passed
    if len(_kept) > _MOST_KEPT:
        del _kept[next(iter(_kept))]
    return found


def _check_template(
    passed: _Passed, outline: Outline, reference: Cases, options: ModelOptions
) -> Found:
    if passed.made is None:
        template = Template(outline)
        each = read_model(template.model, reference, options.params, None)
        passed.made = template, next(own for own in each if own.words == passed.words)
    template, taken = passed.made
    template.fill(outline)
    settings = options.seed, options.accept_constant, options.tolerance
    return replace(taken, reference=reference), check_block(taken.block, reference, *settings)


def _is_a_pass(found: Found) -> bool:
    return isinstance(found[1], DensityCheck) and bool(found[1].reading.judge()[0])


def _as_key(params: object) -> str | None:
    """There is none if `params` holds variables, which belong to one model."""
    values = list(params.values()) if isinstance(params, Mapping) else []
    pieces = [piece for v in values for piece in (v if isinstance(v, list | tuple) else [v])]
    return repr(params) if all(isinstance(piece, str) for piece in pieces) else None
