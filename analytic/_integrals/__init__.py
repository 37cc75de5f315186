"""Integrate a density in up to three dimensions, with a stated error."""

from analytic._integrals.cubature import Cubature, NoIntegral
from analytic._integrals.modes import LogDensity, Mode, find_modes, find_plateau
from analytic._integrals.units import Moments, Units

__all__ = [
    "Cubature",
    "LogDensity",
    "Mode",
    "Moments",
    "NoIntegral",
    "Units",
    "find_modes",
    "find_plateau",
]
