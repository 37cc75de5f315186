"""What else a variable may be, when it has been taken for a parameter without bearing its name."""

from validation._core.support import POSITIVE, UNIT, Support

# These have the parameter's own support: an sd or a precision, a scale, a precision matrix.
IN_THE_SAME_SUPPORT = {"sigma2": ["{}**2", "1/{}"], "lam": ["1/{}"], "cov": ["inverse({})"]}
FROM_THE_REAL_LINE: dict[Support, list[str]] = {
    POSITIVE: ["exp({})", "exp(2*{})"],
    UNIT: ["expit({})"],
}


def rivals(name: str, support: Support) -> list[str]:
    """Every other reading of a plain number."""
    same = [form for form in IN_THE_SAME_SUPPORT.get(name, []) if "inverse" not in form]
    complement = ["1-{}"] if support == UNIT else []
    return [*same, *FROM_THE_REAL_LINE.get(support, []), *complement]
