"""Keep the terms' states out of the convergence checks that ``pm.sample()`` runs.

A state's slots are shuffled at every draw, so its R-hat and ESS always pass, and they take a third of a run's time.
"""

from types import SimpleNamespace
from typing import Any

from pymc.sampling import mcmc
from pymc.stats.convergence import run_convergence_checks

from .variables import StateRV


def _check_without_states(idata: Any, model: Any) -> Any:
    others = [variable for variable in model.free_RVs if not isinstance(variable.owner.op, StateRV)]
    if 0 < len(others) < len(model.free_RVs):
        model = SimpleNamespace(free_RVs=others, deterministics=model.deterministics)
    return run_convergence_checks(idata, model)


mcmc.run_convergence_checks = _check_without_states  # pyright: ignore[reportPrivateImportUsage]
