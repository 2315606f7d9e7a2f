"""The likelihoods, one class a family."""

from dataclasses import fields
from typing import Any

from .base import Family
from .bernoulli import Bernoulli, Binomial
from .classes import Multinomial, Ordinal
from .counts import NegativeBinomial, Poisson
from .gamma import Gamma
from .gaussian import Gaussian
from .lognormal import LogNormal, LogStudentT
from .quantile import Quantile
from .student_t import LearnedStudentT, StudentT
from .survival import Survival
from .tweedie import Tweedie

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (
        Gaussian,
        StudentT,
        LearnedStudentT,
        LogNormal,
        LogStudentT,
        Gamma,
        Quantile,
        Bernoulli,
        Poisson,
        NegativeBinomial,
        Tweedie,
        Binomial,
        Ordinal,
        Multinomial,
        Survival,
    )
}


def make_family(name: Any, **options: Any) -> Family:
    """A family by name. Options that are None are left out, and the rest must be its own."""
    if not isinstance(name, str) or name not in FAMILIES:
        raise ValueError(f"`family` must be one of {', '.join(map(repr, FAMILIES))}, not {name!r}.")
    given = {option: value for option, value in options.items() if value is not None}
    for option in given:
        owners = [other for other, family in FAMILIES.items() if option in {field.name for field in fields(family)}]
        if name not in owners:
            raise ValueError(f"`{option}` needs family={owners[0]!r}, and does not apply to {name!r}.")
    return FAMILIES[name](**given)
