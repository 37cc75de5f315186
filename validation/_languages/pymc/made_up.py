"""Variables that PyMC makes up or packs, in the terms of the mathematics that they stand for."""

import re
from math import prod
from typing import Literal

from pytensor.graph import Variable

from validation._core.arrays import Shape

Form = Literal["factor", "packed factor", "packed correlations"]


def matrix_form(rv: Variable) -> Form | None:
    kind = type(rv.owner.op).__name__
    if "LKJCholeskyCov" in kind:
        return "packed factor"
    if "LKJCorr" in kind:
        return "factor" if rv.owner.op.ndim_supp == 2 else "packed correlations"
    return None


def how_to_simulate(name: str, shape: Shape, form: Form | None) -> str:
    if form:
        matrix = "covariance" if form == "packed factor" else "correlation"
        return f"For {name}, return a {matrix} matrix, or its lower Cholesky factor."
    if not (found := re.fullmatch(r"(.+?)(_hsgp_coeffs_?|_rotated_)", name)):
        return ""
    f, size = found[1], prod(shape)
    if found[2] == "_rotated_":
        return (
            f"{f} is a Gaussian process, which PyMC writes as {f} = mean + cholesky(K) @ {name}. "
            f"Draw {name} as {size} standard normals, and return it with {f}."
        )
    basis = (
        "The basis is cos(2π j x / period) for j from 0, and then the sines for j from 1"
        if found[2].endswith("_")
        else "In one dimension, basis[:, j - 1] = sin(ω (x + L)) / √L with ω = π j / (2 L)"
    )
    return (
        f"{f} is an HSGP, which is no exact Gaussian process but a sum of {size} basis functions: "
        f"{f} = mean + basis @ (sqrt(psd) * {name}), where psd is the kernel's spectral density at "
        f"each one's frequency. {basis}, and x is measured from the middle of its range. Draw "
        f"{name} as {size} standard normals (times sqrt(psd), if the HSGP is centered), and "
        f"return it with {f}."
    )
