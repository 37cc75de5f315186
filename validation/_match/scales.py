"""What else a column of numbers may be, when it has no name to say which scale it is on."""

from validation._core.support import POSITIVE, UNIT, Support

_BY_NAME = {"sigma2": ["{}**2", "1/{}"], "lam": ["1/{}"]}
_BY_SUPPORT: dict[Support, list[str]] = {
    POSITIVE: ["exp({})", "exp(2*{})"],
    UNIT: ["expit({})", "1-{}"],
}


def rivals(name: str, support: Support) -> list[str]:
    return [*_BY_NAME.get(name, []), *_BY_SUPPORT.get(support, [])]
