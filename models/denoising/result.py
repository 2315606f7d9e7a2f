"""What the denoiser returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ..ewa.display import Displayed
from ..ewa.inputs import as_truth, check_level, labelled
from ..ewa.shifted import bound_by_shifts
from .layout import Layout


@dataclass(frozen=True, repr=False, eq=False)
class Denoised(Displayed):
    """The result of `denoise`.

    Attributes
    ----------
    y, estimate, standard_error
        The data, the denoised signal and the size of its error at each sample, with the shape, units and labels of y.
        Stamps that a time index lacks are added to all three.
    noise : str
        What was assumed: "white", "correlated", "varying" or "poisson", or one of the last two "and correlated".
    sigma : float
        The noise's standard deviation, as a root mean square if it varies. With several signals or channels, this and
        ``noise`` have one entry for each.
    noise_level
        The noise's standard deviation at each sample, like y. It is 0 in padding and where the data are saturated.
    sigma_is_estimated : bool
    sigma_doubt : str
        Why what was assumed of the noise cannot be trusted. Empty when it can.
    mode : {"tuned", "theorem"}
    """

    y: Any
    estimate: Any
    standard_error: Any
    noise: Any
    sigma: Any
    noise_level: Any
    sigma_is_estimated: bool
    sigma_doubt: str
    mode: str
    layout: Layout = field(kw_only=True)

    @property
    def covered_by_theorem(self) -> bool:
        """Whether the oracle inequality applies: only in the theorem mode, to white noise with a given σ > 0."""
        is_known = not self.sigma_is_estimated and np.all(self.sigma > 0)
        return bool(self.mode == "theorem" and is_known and np.all(self.noise == "white"))

    def band(self, prob: float = 0.95) -> tuple[Any, Any]:
        """Return the lower and upper ends of a band, each shaped like y.

        It aims to hold the noiseless signal at a share ``prob`` of the samples, not at all of them at once.
        """
        check_level(prob, "prob")
        half_width = ndtri((1 + prob) / 2) * np.asarray(self.standard_error)
        return self.estimate - half_width, self.estimate + half_width

    def oracle_bound(self, truth: ArrayLike, *, eta: float = 0.05) -> float:
        """Return a bound on mean((truth − estimate)²) that holds with probability at least 1 − η."""
        if not self.covered_by_theorem:
            raise ValueError(
                'The theorem covers only denoise(y, sigma=..., mode="theorem"), with known sigma > 0 and white noise. '
                f"Here the mode is {self.mode}, sigma is {self._source}, and the noise is {self._kinds}."
            )
        check_level(eta, "eta")
        arrays = self.y, self.noise_level, as_truth(truth, np.shape(self.y))
        signals = [np.concatenate(self.layout.stacked(np.asarray(array))) for array in arrays]
        # Each signal's bound is taken at a level at which all hold together.
        bounds = [
            bound_by_shifts(y, level.max(), f, eta / len(signals[0])) for y, level, f in zip(*signals, strict=True)
        ]
        return float(np.mean(bounds))

    def to_xarray(self, prob: float = 0.95) -> xr.Dataset:
        """Return the data, the estimate and its band as a labelled Dataset, which ``to_netcdf`` can store."""
        lower, upper = self.band(prob)
        arrays = {"observed": self.y, "estimate": self.estimate, "standard_error": self.standard_error}
        arrays |= {"noise_level": self.noise_level}
        sigma = np.ravel(self.sigma) if np.size(self.sigma) > 1 else np.asarray(self.sigma).item()
        attrs = {"mode": self.mode, "noise": self._kinds, "sigma": sigma, "sigma_doubt": self.sigma_doubt, "prob": prob}
        flags = {"sigma_is_estimated": int(self.sigma_is_estimated), "covered_by_theorem": int(self.covered_by_theorem)}
        variables = {name: labelled(array) for name, array in (arrays | {"lower": lower, "upper": upper}).items()}
        return xr.Dataset(variables, attrs=attrs | flags)

    @property
    def _source(self) -> str:
        return "estimated" if self.sigma_is_estimated else "given"

    @property
    def _kinds(self) -> str:
        kinds, counts = np.unique(np.asarray(self.noise, str), return_counts=True)
        return str(kinds[0]) if kinds.size == 1 else ", ".join(map("{} in {}".format, kinds, counts, strict=True))

    def _facts(self) -> dict[str, str]:
        sigmas = " to ".join(dict.fromkeys(f"{float(extreme(self.sigma)):.4g}" for extreme in (np.min, np.max)))
        gaps = np.isnan(np.asarray(self.y)).sum()
        lower, upper = self.band()
        return {
            "data": f"{' × '.join(map(str, np.shape(self.y)))} values"
            + (f", {gaps:,} of them filled in" if gaps else ""),
            "mode": self.mode,
            "noise": self._kinds,
            "σ": f"{sigmas} ({self._source})" + (f", doubtful: {self.sigma_doubt}" if self.sigma_doubt else ""),
            "95% band": f"{np.mean(np.asarray(upper - lower)):.4g} wide on average",
            "oracle inequality": "applies" if self.covered_by_theorem else "does not apply",
        }
