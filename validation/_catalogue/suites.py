"""The built-in suites."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from analytic import (
    BetaBernoulli,
    BetaBinomial,
    DirichletMultinomial,
    LinearGaussian,
    Mixture,
    NormalInverseGamma,
    NormalNormal,
    PointMass,
    VariableSelection,
    motif_prior,
)
from validation._catalogue import hard, linear_models
from validation._catalogue.planned import PlannedCase, as_usual
from validation._references.case import Case, renamed
from validation._references.entry import (
    CONJUGATE_FORMS,
    LABELLED_FORMS,
    STRUCTURED_FORMS,
    Form,
    Spelling,
)
from validation._references.families import FAMILIES


@dataclass(frozen=True)
class Scope:
    """Which cases are generated."""

    families: tuple[str, ...] = tuple(FAMILIES)
    forms: tuple[Form, ...] = CONJUGATE_FORMS

    def kinds(self) -> list[tuple[str, Form]]:
        return [
            (f, form) for f in self.families for form in self.forms if form in FAMILIES[f].forms
        ]


CORE = Scope(
    (
        "beta-bernoulli",
        "beta-binomial",
        "dirichlet-categorical",
        "dirichlet-multinomial",
        "normal-normal",
        "gamma-poisson",
    ),
    (Form.SINGLE, Form.MIXTURE),
)
STRUCTURED = Scope(
    ("normal-normal", "gamma-poisson", "linear-gaussian", "beta-binomial", "linear-regression"),
    STRUCTURED_FORMS,
)


@dataclass(frozen=True)
class Suite:
    description: str
    items: Callable[[], list[PlannedCase]]
    examples: int = 0  # generated cases that go through the samplers
    search: int = 0  # generated cases for the density check, for each family and form
    hunt: int = 0  # generated cases to try in each hunt for a new fault of SMC
    scope: Scope = CORE
    # These cases take a while to make, so each is made only if it is chosen.
    targets: Mapping[str, tuple[Callable[[], Case], Spelling]] = field(default_factory=dict)

    def names(self) -> list[str]:
        return [*(item.case.name for item in self.items()), *self.targets]

    def chosen(self, is_wanted: Callable[[str], bool] = lambda _: True) -> list[PlannedCase]:
        wanted = {name: target for name, target in self.targets.items() if is_wanted(name)}
        made = [as_usual(renamed(make(), name, how)) for name, (make, how) in wanted.items()]
        return [item for item in self.items() if is_wanted(item.case.name)] + made


_TOSSES = [1, 1, 1, 0, 0, 0, 0, 0, 0, 0]
_TWO_COINS = Mixture([BetaBernoulli(10, 20), BetaBernoulli(20, 10)])
_MOTIF = motif_prior()
_TEXTBOOK = "eight schools, non-centred", "coal disasters"


def _default() -> list[PlannedCase]:
    two_normals = Mixture([NormalNormal(-2, 0.5), NormalNormal(3, 1)], [0.3, 0.7])
    noise = np.sqrt(0.1)
    readings = np.random.default_rng(0).normal(0.8, noise, 10).round(3)
    return [
        PlannedCase(Case(BetaBernoulli(2, 5), [1, 0, 0, 1, 1, 1, 0], name="coin")),
        # Girls among placenta previa births in Germany (Gelman et al., Bayesian Data Analysis).
        PlannedCase(Case(BetaBinomial(1, 1), [437], n=980, name="placenta previa"), "pymc"),
        *(
            PlannedCase(
                Case(DirichletMultinomial(alpha), [[3, 5, 12]], name=f"die, Dirichlet{alpha}")
            )
            for alpha in [(20, 20, 20), (2, 2, 2), (20, 2, 2)]
        ),
        PlannedCase(
            Case(
                NormalNormal(0, noise),
                readings,
                sigma=noise,
                steps=[1, 2],
                name="normal mean in steps",
            )
        ),
        PlannedCase(Case(_TWO_COINS, _TOSSES, name="two coins")),
        PlannedCase(Case(two_normals, [0.2, -0.4], sigma=2, name="normal mixture")),
        PlannedCase(Case(_MOTIF, [[3, 3, 0, 6]], name="motif, lambda operator column")),
        PlannedCase(Case(_MOTIF, [[6, 6, 0, 0]], name="motif, two modes")),
    ]


def _all() -> list[PlannedCase]:
    biases = Mixture([PointMass(BetaBernoulli, theta=theta) for theta in (1 / 3, 2 / 3)])
    fair_or_not = Mixture([PointMass(BetaBinomial, theta=0.5), BetaBinomial(10, 10)])
    effect = Mixture([PointMass(NormalNormal, mu=0), NormalNormal(0, 2)], [0.7, 0.3])
    return [
        *_default(),
        *(PlannedCase(entry.case()) for entry in FAMILIES.values()),
        PlannedCase(Case(biases, _TOSSES, name="a bias of 1/3 or 2/3")),
        PlannedCase(Case(fair_or_not, [5], n=20, name="a fair coin or not")),
        PlannedCase(Case(effect, [1.4, 0.3, 1.9], sigma=1, name="spike and slab")),
        *(
            PlannedCase(build(f"{name}, {word}"), spelling=spelling)
            for name, build in linear_models.MODELS.items()
            for word, spelling in [
                ("centred", Spelling.PLAIN),
                ("non-centred", Spelling.NON_CENTRED),
            ]
        ),
    ]


def _selection() -> list[PlannedCase]:
    x = np.linspace(-1, 1, 9)
    y = (1 + 0.8 * x + np.random.default_rng(0).normal(0, 0.5, 9)).round(2)
    prior = VariableSelection(LinearGaussian(np.zeros(3), np.eye(3)), [1, 0.5, 0.5])
    design = np.vander(x, 3, increasing=True)
    return [PlannedCase(Case(prior, y, X=design, sigma=0.5, name="a line or a parabola"))]


def _stress() -> list[PlannedCase]:
    readings = np.random.default_rng(0).normal(3, 1, 20).round(2)
    faces = np.random.default_rng(0).multinomial(100, np.full(20, 0.05))
    rare = Mixture([NormalNormal(0, 1), NormalNormal(30, 1)], [0.9999, 0.0001])
    broad = Mixture([NormalNormal(0, 1), NormalNormal(0, 8000)])
    return [
        PlannedCase(
            Case(BetaBernoulli(1, 1), [1] * 2 + [0] * 8, name="initval"), "smc", Spelling.INITVAL
        ),
        PlannedCase(Case(NormalNormal(0, 1e6), readings, sigma=1, name="very vague prior"), "smc"),
        PlannedCase(
            Case(NormalNormal(0, 1e-5), readings * 1e-7, sigma=1e-7, name="tiny scale"), "smc"
        ),
        PlannedCase(
            Case(BetaBinomial(100, 100), [259], n=25_000, name="prior-data conflict"), "smc"
        ),
        PlannedCase(
            Case(DirichletMultinomial([0.5] * 4), [[0, 300, 0, 70]], name="empty faces"), "smc"
        ),
        PlannedCase(Case(rare, [30], sigma=1, name="rare component"), "smc"),
        PlannedCase(Case(broad, [12], sigma=1, name="late winner"), "smc"),
        PlannedCase(Case(NormalInverseGamma(0, 1, 0.2, 1), [], name="heavy-tailed prior"), "smc"),
        PlannedCase(Case(DirichletMultinomial(np.ones(20)), [faces], name="20 faces"), "smc"),
        PlannedCase(Case(BetaBinomial(0.05, 0.05), [20], n=20, name="shapes of 0.05"), "smc"),
        PlannedCase(Case(BetaBernoulli(1e6, 0.25), [1], name="mass next to 1"), "smc"),
        PlannedCase(Case(_MOTIF, [[6, 6, 0, 0]], name="NUTS on separated modes"), "nutpie"),
        PlannedCase(
            Case(_TWO_COINS, _TOSSES, name="explicit indicator"), "smc", Spelling.INDICATOR
        ),
    ]


SUITES = {
    "default": Suite("Textbook cases, generated ones and a density search", _default, 6, 40),
    "all": Suite(
        "The default suite, every family, point masses and linear models",
        _all,
        6,
        20,
        scope=Scope(),
    ),
    "stress": Suite(
        "Correct models on which PyMC goes wrong, and a hunt for more", _stress, hunt=100
    ),
    "structured": Suite(
        "Hierarchies, change points and variable selection: textbook cases and generated ones",
        _selection,
        4,
        5,
        scope=STRUCTURED,
        targets={name: hard.TARGETS[name] for name in _TEXTBOOK},
    ),
    "labels": Suite(
        "Mixture models and hidden Markov models: two fixed cases, and generated ones",
        list,
        2,
        5,
        scope=Scope(("gamma-poisson", "normal-inverse-gamma", "beta-binomial"), LABELLED_FORMS),
        targets={name: hard.TARGETS[name] for name in ("rival clusterings", "two regimes")},
    ),
    "hard": Suite(
        "Targets that tell samplers apart, for a scoreboard",
        list,
        scope=STRUCTURED,
        targets=hard.TARGETS,
    ),
}
