"""How long to sample, and when to give up."""

from dataclasses import dataclass
from typing import NamedTuple

from ...samplers.additive.convergence import LEAST_ESS
from ..arguments import check_count, check_positive

# A small ESS predicts the thinning that is needed only roughly.
_HOPE = 4


class Plan(NamedTuple):
    """A longer run. One that does not keep the draws so far takes them as more warm-up."""

    thin: int
    keeps_draws: bool


@dataclass(frozen=True)
class Schedule:
    """How long to sample, and where."""

    draws: int | None
    tune: int | None
    chains: int
    max_thin: int | None
    n_jobs: int | None
    progressbar: bool
    max_time: float | None = None

    def __post_init__(self) -> None:
        check_count("draws", 1 if self.draws is None else self.draws)
        check_count("tune", self.tune or 0, least=0)
        check_count("chains", self.chains)
        check_count("max_thin", 1 if self.max_thin is None else self.max_thin)
        check_positive("max_time", 1 if self.max_time is None else self.max_time)

    def next_run(self, thin: int, is_first: bool, draws: int, ess: float, affordable: int) -> Plan | None:
        """What to try after a full run that has not converged, or None to give up.

        Parameters
        ----------
        thin, is_first, draws, ess
            The run's thinning, whether that was the first one tried, its draws in all chains, and their least ESS.
        affordable : int
            The limit on the thinning, unless the user has set one.
        """
        most = self.max_thin or affordable
        is_hopeless = not self.max_thin and not is_first and thin * LEAST_ESS > _HOPE * most * ess
        if is_hopeless or 2 * thin > most or draws <= LEAST_ESS:
            return None
        return Plan(2 * thin, True) if 2 * ess > LEAST_ESS else Plan(min(4 * thin, most), False)
