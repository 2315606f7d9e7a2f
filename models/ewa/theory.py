"""The oracle inequality of Montuelle & Le Pennec (2014): its temperatures, penalties and constants.

The paper's p is ``exponent`` here and its δ is ``slack``. Formulas use T = nλ/σ², c = n·pen(J)/(σ²|J|) and
S = ‖f‖∞²/σ², where ‖f‖∞ is the largest coefficient of the true signal in the basis.
"""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Self

from .inputs import as_number

# A penalty that equals the minimum on paper must not be refused for its last digit.
_ROUNDING = 1e-12


def lowest_temperature(n: int, sigma: float, *, slack: float = 1.0, exponent: float | None = None) -> float:
    """Return the bound that an admissible temperature must exceed: (σ²/n) max(2pδ, 4p/(p − 1)).

    Without ``exponent`` this is its infimum over p, (σ²/n)(4 + 2δ).
    """
    if not 0 <= slack <= 1:
        raise ValueError(f"slack must lie between 0 and 1, not {slack!r}.")
    unit = _unit(n, sigma)
    if exponent is None:
        return unit * (4 + 2 * slack)
    _check_exponent(exponent)
    return unit * max(2 * exponent * slack, 4 * exponent / (exponent - 1))


@dataclass(frozen=True)
class OracleInequality:
    """The settings and constants of Theorem 1.

    With probability at least 1 − η, for every law ρ on subsets, and with K = {i : f_i² > σ²},

        ‖f − aggregate‖ₙ² ≤ (1 + ε) E_ρ‖f − P_J y‖ₙ² + ε‖f − P_K y‖ₙ² + A (E_ρ|J| + |K|) + B (KL(ρ, π) + log(2/η)).

    ``slack=1`` is Corollary 1, whose penalty needs no knowledge of f. ``slack=0`` is Corollary 2, which is sharp
    (ε = 0). `sharpest` and `least_penalized` are the two directions of Corollary 3. `ProjectionEWA.oracle_bound`
    evaluates the right-hand side.

    Parameters
    ----------
    n : int
        The number of observations.
    sigma : float
        The noise's standard deviation.
    temperature : float
        λ, above `lowest_temperature`.
    exponent : float, default 3
        p > 1.
    slack : float, default 1
        δ, in [0, 1].
    sup_norm : float, optional
        An upper bound on ‖f‖∞. Required when ``slack`` is below 1.
    penalty : float, optional
        The pen(J)/|J| in use, at least `minimal_penalty`, which is the default. A larger one raises A.
    """

    n: int
    sigma: float
    temperature: float
    _: KW_ONLY
    exponent: float = 3.0
    slack: float = 1.0
    sup_norm: float | None = None
    penalty: float | None = None

    def __post_init__(self) -> None:
        lowest = lowest_temperature(self.n, self.sigma, slack=self.slack, exponent=self.exponent)
        _check_temperature(self.temperature, lowest, self._unit, f"exponent {self.exponent:g} and slack {self.slack:g}")
        if self.slack < 1 and self.sup_norm is None:
            raise ValueError("With slack below 1 the penalty depends on the signal: pass sup_norm.")
        if self.penalty is None:
            object.__setattr__(self, "penalty", self.minimal_penalty)
        elif as_number(self.penalty, "penalty", allow_zero=True) < self.minimal_penalty * (1 - _ROUNDING):
            raise ValueError(f"The theorem needs a penalty ≥ {self.minimal_penalty:.6g} here, not {self.penalty:.6g}.")

    @classmethod
    def sharpest(
        cls, n: int, sigma: float, temperature: float, penalty: float, *, sup_norm: float, exponent: float | None = None
    ) -> Self:
        """Return the inequality with the smallest slack δ that covers this temperature and penalty.

        Without ``exponent``, p is chosen to make the leading constant smallest.
        """
        unit, heat, signal = _scaled(n, sigma, temperature, sup_norm, exponent)
        cost = as_number(penalty, "penalty", allow_zero=True) / unit
        floor = 4 / (heat - 4) if exponent is None else _noise_cost(heat, exponent) * (1 - _ROUNDING)
        if cost <= floor:
            raise ValueError(
                f"At this temperature the theorem needs a penalty above {floor * unit:.6g} ({floor:.4g} σ²/n), "
                f"not {penalty:.6g}."
            )
        if exponent is None:
            exponent = max(_cheapest_exponent(heat, signal), cost * heat / (cost * (heat - 4) - 4))
        spare = max(cost - _noise_cost(heat, exponent), 0.0)
        slack = max(1 - spare * heat / (2 * exponent * signal), 0.0) if signal else 0.0
        return cls(n, sigma, temperature, exponent=exponent, slack=slack, sup_norm=sup_norm, penalty=penalty)

    @classmethod
    def least_penalized(
        cls,
        n: int,
        sigma: float,
        temperature: float,
        leading_constant: float,
        *,
        sup_norm: float,
        exponent: float | None = None,
    ) -> Self:
        """Return the inequality with the smallest penalty whose 1 + ε is at most ``leading_constant``.

        Without ``exponent``, p is chosen to make the penalty smallest.
        """
        _, heat, signal = _scaled(n, sigma, temperature, sup_norm, exponent)
        if as_number(leading_constant, "leading_constant") < 1:
            raise ValueError(f"leading_constant must be at least 1, not {leading_constant!r}.")
        largest_product = (leading_constant - 1) / (leading_constant + 1) * heat / 2  # of p and δ
        if exponent is None:
            exponent = max(_cheapest_exponent(heat, signal), largest_product)
        slack = min(largest_product / exponent, 1.0)
        return cls(n, sigma, temperature, exponent=exponent, slack=slack, sup_norm=sup_norm)

    @property
    def minimal_penalty(self) -> float:
        """The paper's pen(J)/|J|: σ²/n times 2p [2/(T(p − 1) − 4p) + (1 − δ)S/T]."""
        heat = self.temperature / self._unit
        signal = (as_number(self.sup_norm or 0, "sup_norm", allow_zero=True) / self.sigma) ** 2
        return self._unit * (_noise_cost(heat, self.exponent) + 2 * self.exponent * (1 - self.slack) * signal / heat)

    @property
    def epsilon(self) -> float:
        """ε = 2g/(1 − g), with g = 2pδ/T."""
        return 2 * (self._inflation - 1)

    @property
    def leading_constant(self) -> float:
        """1 + ε."""
        return 1 + self.epsilon

    @property
    def size_coefficient(self) -> float:
        """A = (minimal penalty + penalty in use)/(1 − g)."""
        return (self.minimal_penalty + (self.penalty or 0.0)) * self._inflation

    @property
    def kl_coefficient(self) -> float:
        """B = 2λ/(1 − g)."""
        return 2 * self.temperature * self._inflation

    @property
    def _unit(self) -> float:
        return _unit(self.n, self.sigma)

    @property
    def _inflation(self) -> float:
        return 1 / (1 - 2 * self.exponent * self.slack * self._unit / self.temperature)


def _unit(n: int, sigma: float) -> float:
    return as_number(sigma, "sigma") ** 2 / as_number(n, "n")


def _noise_cost(heat: float, exponent: float) -> float:
    """The part of c that does not depend on the signal."""
    return 4 * exponent / (heat * (exponent - 1) - 4 * exponent)


def _cheapest_exponent(heat: float, signal: float) -> float:
    """The p that minimises c at a fixed pδ. It grows without limit as the signal vanishes, hence the floor."""
    return heat * (1 + math.sqrt(2 / max(signal, _ROUNDING))) / (heat - 4)


def _scaled(
    n: int, sigma: float, temperature: float, sup_norm: float, exponent: float | None
) -> tuple[float, float, float]:
    """Return σ²/n, T and S, once some slack is known to admit the temperature."""
    unit = _unit(n, sigma)
    _check_temperature(temperature, lowest_temperature(n, sigma, slack=0, exponent=exponent), unit, "any slack")
    return unit, temperature / unit, (as_number(sup_norm, "sup_norm", allow_zero=True) / sigma) ** 2


def _check_exponent(exponent: float) -> None:
    if as_number(exponent, "exponent") <= 1:
        raise ValueError(f"exponent must exceed 1, not {exponent!r}.")


def _check_temperature(temperature: float, lowest: float, unit: float, settings: str) -> None:
    if as_number(temperature, "temperature", allow_zero=True) <= lowest * (1 + _ROUNDING):
        raise ValueError(
            f"The temperature {temperature:.6g} ({temperature / unit:.4g} σ²/n) is outside the theorem's range: "
            f"with {settings} it must be above {lowest:.6g} ({lowest / unit:.4g} σ²/n). "
            "Raise it; the default temperature and penalty are covered."
        )
