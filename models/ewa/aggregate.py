"""What every exponentially weighted aggregate of projections shares (Montuelle & Le Pennec, 2014)."""

import copy
from abc import abstractmethod
from typing import Any, Self

import numpy as np
import pymc as pm
import xarray as xr
from numpy.typing import ArrayLike

from ...samplers.ewa.laws import SubsetLaw
from .display import Displayed
from .inputs import as_number, as_signal, check_signal_to_noise, labelled, like
from .pymc_model import subset_model

# In units of σ²/n. Theorem 1 covers these with p = 3 and δ = 1, whatever the signal.
DEFAULT_TEMPERATURE = 12.0
DEFAULT_PENALTY = 1.0
# So cold that risks which differ in their last digit get weights 0 and 1, while exact ties still follow the prior.
_FROZEN = 1e-30


class Aggregate(Displayed):
    """The weights ρ(J) ∝ π(J) exp(−[r_J + pen(J)]/λ) over projections P_J, and the aggregate E_ρ[P_J y].

    r_J = ‖y − P_J y‖ₙ² + 2|J|σ²/n − σ² is Stein's unbiased risk estimate, and ‖g‖ₙ² = mean(g²). A subclass splits
    the projections into parts, each of which captures ``_energy`` (in units of σ²) with ``_rank`` dimensions.
    """

    _part: str
    _energy: np.ndarray
    _rank: np.ndarray | int

    def __init__(self, y: ArrayLike, sigma: float, temperature: float | None, penalty: float | None):
        self._values = as_signal(y)
        self.y = like(y, self._values)
        self.n = self._values.size
        self.sigma = as_number(sigma, "sigma")
        self._unit = self.sigma**2 / self.n
        check_signal_to_noise(self._values, self.sigma)
        temperature = DEFAULT_TEMPERATURE * self._unit if temperature is None else temperature
        penalty = DEFAULT_PENALTY * self._unit if penalty is None else penalty
        self.temperature = as_number(temperature, "temperature", allow_zero=True)
        self.penalty = as_number(penalty, "penalty", allow_zero=True)

    @classmethod
    def leung_barron(cls, y: ArrayLike, *args: Any, sigma: float, **kwargs: Any) -> Self:
        """Use the weights of Leung & Barron (2006): temperature 4σ²/n and no penalty."""
        return cls._in_noise_units(4, 0, y, args, sigma, kwargs)

    @classmethod
    def dai(cls, y: ArrayLike, *args: Any, sigma: float, **kwargs: Any) -> Self:
        """Use the weights of Dai, Rigollet, Xia & Zhang (2013): temperature 20σ²/n and penalty 2σ²/n."""
        return cls._in_noise_units(20, 2, y, args, sigma, kwargs)

    @classmethod
    def model_selection(cls, y: ArrayLike, *args: Any, sigma: float, penalty: float = 0.0, **kwargs: Any) -> Self:
        """Take the temperature to 0: all weight goes to the least penalised risk among the subsets the prior allows.

        With no penalty this is Mallows' Cp.
        """
        return cls(y, *args, sigma=sigma, temperature=0.0, penalty=penalty, **kwargs)

    @classmethod
    def _in_noise_units(cls, heat: float, cost: float, y: ArrayLike, args: tuple, sigma: float, kwargs: dict) -> Self:
        unit = as_number(sigma, "sigma") ** 2 / as_signal(y).size
        return cls(y, *args, sigma=sigma, temperature=heat * unit, penalty=cost * unit, **kwargs)

    @property
    def aggregate(self) -> Any:
        """E_ρ[P_J y], with the shape, units and labels of y."""
        return like(self.y, self._project(self._law.inclusion))

    @property
    def log_normalizer(self) -> float:
        """log Σ_J π(J) exp(−[r_J + pen(J)]/λ). It diverges as the temperature falls to 0."""
        # Gibbs' identity, −E_ρ[r_J + pen(J)]/λ − KL(ρ, π), in which large coefficients that are kept never appear.
        mean_risk = self._residual() + self._spread() + self._price * self.expected_size - self.n
        return -mean_risk / self._heat - self.kl_to_prior

    @property
    def kl_to_prior(self) -> float:
        """KL(ρ, π), in nats."""
        return max(self._law.kl_to_prior(), 0.0)

    @property
    def expected_size(self) -> float:
        """E_ρ|J|, the mean dimension of the projection."""
        return float(np.sum(self._law.inclusion * self._rank))

    @property
    def degrees_of_freedom(self) -> float:
        """The divergence of the aggregate in y: E_ρ|J| + 2 E_ρ‖P_J y − aggregate‖ₙ²/λ."""
        return self.expected_size + 2 * self._spread() / self._heat

    @property
    def estimated_risk(self) -> float:
        """Stein's unbiased estimate of E‖f − aggregate‖ₙ². It is noisy at low temperatures and can be negative."""
        return self._unit * (self._residual() + 2 * self.degrees_of_freedom - self.n)

    def with_temperature(self, temperature: float) -> Self:
        """Return the aggregate of the same data, prior and penalty at another temperature."""
        other = copy.copy(self)
        other.temperature = as_number(temperature, "temperature", allow_zero=True)
        other._weigh()
        return other

    def temperature_path(self, temperatures: ArrayLike | None = None) -> xr.Dataset:
        """Return the aggregate's estimated risk, degrees of freedom and mean size along temperatures.

        Parameters
        ----------
        temperatures : array of shape (m,), optional
            By default 19 values from σ²/n to 64σ²/n.

        Returns
        -------
        xarray.Dataset
            ``path.estimated_risk.idxmin()`` is the best temperature. Theorem 1 does not cover one chosen from the data.
        """
        grid = self._unit * np.geomspace(1, 64, 19) if temperatures is None else np.ravel(temperatures).astype(float)
        names = ["estimated_risk", "degrees_of_freedom", "expected_size"]
        rows = [[getattr(other, name) for name in names] for other in map(self.with_temperature, grid)]
        path = xr.DataArray(np.reshape(rows, (grid.size, len(names))), {"temperature": grid, "quantity": names})
        return path.to_dataset("quantity").assign_attrs(self._settings())

    def to_xarray(self) -> xr.Dataset:
        """Return the exact quantities as a labelled Dataset, which ``to_netcdf`` can store."""
        scalars = ["log_normalizer", "kl_to_prior", "expected_size", "degrees_of_freedom", "estimated_risk"]
        return xr.Dataset(
            {"observed": labelled(self.y), "aggregate": labelled(self.aggregate)}
            | self._labelled_parts()
            | {name: getattr(self, name) for name in scalars},
            attrs=self._settings(),
        )

    def to_pymc(self) -> pm.Model:
        """Return this posterior as a PyMC model, from which ``pm.sample()`` draws independently and exactly.

        The trace holds the indicators ``J``, the dimension ``size`` and, up to 10,000 observations, ``mu`` = P_J y.
        The observed node is ``y`` ~ Normal(P_J y, σ). The rest of the tempered weight is in J's own density, so
        ``model.logp()`` is log π(J) − [r_J + pen(J)]/λ. Prior predictive draws of J come from π.

        Posterior predictive checks use y twice, since P_J y is made of it, so they are optimistic. LOO has no meaning
        here.
        """
        total_energy = float(np.sum((self._values / self.sigma) ** 2))
        log_likelihood_of_empty = -(total_energy + self.n * np.log(2 * np.pi * self.sigma**2)) / 2
        return subset_model(
            labelled(self.y),
            self.sigma,
            part=self._part,
            rank=self._rank,
            project=self._project,
            prior=self._tilt(np.zeros(self._energy.size)),
            posterior=self._law,
            slopes=self._evidence - self._energy / 2,
            offset=(self.n - total_energy) / self._heat - log_likelihood_of_empty,
        )

    def _weigh(self) -> None:
        self._heat = max(self.temperature / self._unit, _FROZEN)
        self._price = 2 + self.penalty / self._unit
        self._evidence = (self._energy - self._price * self._rank) / self._heat
        self._law = self._tilt(self._evidence)

    def _settings(self) -> dict[str, Any]:
        return {"n": self.n, "sigma": self.sigma, "temperature": self.temperature, "penalty": self.penalty}

    def _facts(self) -> dict[str, str]:
        return {
            "data": f"{' × '.join(map(str, self._values.shape))} values, σ = {self.sigma:.4g}",
            "temperature": f"{self.temperature:.4g} ({self.temperature / self._unit:.4g} σ²/n)",
            "penalty": f"{self.penalty:.4g} ({self.penalty / self._unit:.4g} σ²/n) per dimension",
            "mean size": f"{self.expected_size:.1f}",
            "estimated risk": f"{self.estimated_risk:.4g} ({self.estimated_risk / self.sigma**2:.3g} σ²)",
            "KL to the prior": f"{self.kl_to_prior:.4g} nats",
        }

    @abstractmethod
    def _tilt(self, evidence: np.ndarray) -> SubsetLaw:
        """Return the prior on the parts, tilted by ``evidence``."""

    @abstractmethod
    def _project(self, weights: np.ndarray) -> np.ndarray:
        """Return the sum over the parts of weight × projection of y."""

    @abstractmethod
    def _residual(self) -> float:
        """Return ‖y − aggregate‖²/σ²."""

    @abstractmethod
    def _spread(self) -> float:
        """Return E_ρ‖P_J y − aggregate‖²/σ²."""

    @abstractmethod
    def _labelled_parts(self) -> dict[str, xr.DataArray]:
        """Return the quantities that have one entry per part."""
