"""The verdict on a trace with sparse additive terms."""

import pandas as pd
import xarray as xr

from ...models.additive.trace import find_regression, read_posterior, terms_in
from ...models.additive.verdict import Run, TermVerdict, Verdict
from ..report import Report
from ..variables import entries

_MOST_ENTRIES = 20


def additive_report(trace: xr.DataTree) -> Report:
    posteriors = [read_posterior(trace, name) for name in terms_in(trace) or [None]]
    # Each term measures its own counts and values.
    measured = set()
    for posterior in posteriors:
        name = posterior.term.name
        own = ("size", "pairs", "mu") if posterior.likelihood else (f"{name}_size", f"{name}_pairs", name)
        measured |= {f"{name}_state", *own}
    others = [str(name) for name in trace["posterior"].data_vars if name not in measured]
    stats, attrs = (
        trace["sample_stats"].to_dataset() if "sample_stats" in trace else xr.Dataset(),
        trace["posterior"].attrs,
    )
    run = Run(
        quantities=lambda: entries(trace, others, _MOST_ENTRIES),
        totals={str(name): int(data.sum()) for name, data in stats.items() if data.dtype.kind in "bi"},
        is_estimator=attrs.get("inference_library") == "pacbayes",
        stopped_by=attrs.get("stopped_by", ""),
    )
    verdict = Verdict([TermVerdict(posterior, find_regression(trace, posterior)) for posterior in posteriors], run)
    table = pd.DataFrame({"r_hat": verdict.mixing.rhat, "ess_bulk": verdict.mixing.ess}).rename_axis("quantity")
    return Report(verdict.findings, verdict.notes, table)
