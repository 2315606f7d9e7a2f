"""One verdict on a run of either model."""

from typing import Any

import pandas as pd

from ..models.additive.trace import as_trace
from ..models.additive.verdict import Finding
from .additive.findings import additive_report
from .ewa.check import ewa_findings, is_ewa_trace
from .report import Report


def check(fit: Any) -> Report:
    """Say whether a run can be trusted and, if not, what to do.

    For sparse additive terms, it looks at

    - R-hat (under 1.01) and bulk ESS (over 400) of quantities that mean the same in every draw: each term's size, its
      function at 20 rows, and the model's other variables;
    - the chains' agreement on which covariates and pairs are in;
    - the moves' acceptance, and any divergences of NUTS;
    - whether the cap on the size, the number of functions or the ball's radius binds;
    - whether the residuals contradict the likelihood enough to mislead selection or intervals.

    For an aggregate's ``to_pymc()``, it compares the draws with the exact posterior.

    Parameters
    ----------
    fit : DataTree or fitted estimator

    Returns
    -------
    Report
        Print or display it. Its ``ok`` is False when the run cannot be trusted.
    """
    trace = as_trace(fit)
    if is_ewa_trace(trace):
        findings = [Finding(*finding) for finding in ewa_findings(trace)]
        return Report(findings, [], pd.DataFrame({"r_hat": [], "ess_bulk": []}))
    return additive_report(trace)
