"""Say what is wrong with a model.

Every statement is a density that was compared with the model's at all of the probe's points, and
agreed to within rounding. What may have led to it is put as a question.
"""

from validation._checks.density import Diagnosis, offset
from validation._checks.probing import Probe
from validation._density.explain.account import Finding, Strength
from validation._density.explain.likelihood import explain_likelihood
from validation._density.explain.parts import Parts, Split
from validation._density.explain.prior import explain_prior

_ASSUMED = "The model does not tell its prior from its likelihood, so this is one reading of it."


def diagnose(probe: Probe) -> Diagnosis:
    parts = Parts(probe)
    constant = offset(probe.residual, parts.slack)
    each = [
        (split, explain_prior(parts, split.log_prior), explain_likelihood(parts, split))
        for split in parts.splits()
    ]
    split, *findings = max(each, key=lambda found: found[1].strength + found[2].strength)
    if constant and min(finding.strength for finding in findings) < Strength.EXACT:
        # Both parts may be off by constants, or vary, and still add up to a known one.
        if named := parts.groups.name_constant(constant, parts.slack.min()):
            return Diagnosis(named, named, Strength.AGREES + Strength.EXACT)
        if any(finding.varies for finding in findings):
            return Diagnosis()
    findings.sort(key=lambda finding: finding.strength is not Strength.AGREES)
    if findings[1].strength is Strength.AGREES:  # The error is too small to find in the parts.
        return Diagnosis()
    text = " ".join([*_counted(parts, split), *(finding.text for finding in findings)])
    strength = sum(finding.strength for finding in findings)
    return Diagnosis(text, text if _is_whole(findings) else None, strength)


def _is_whole(findings: list[Finding]) -> bool:
    return all(finding.strength >= Strength.SHAPE for finding in findings)


def _counted(parts: Parts, split: Split) -> list[str]:
    if split.is_assumed:
        return [_ASSUMED]
    return [
        f"The Potential {name} is counted with the "
        f"{'prior' if name in split.potentials else 'likelihood'}."
        for name in parts.model.potentials
    ]
