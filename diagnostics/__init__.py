"""What a user reads afterwards: summaries, checks, plots and bounds."""

from .additive import *  # noqa: F403
from .ewa import *  # noqa: F403

# isort: split
from .chain_plots import plot_rank as plot_rank
from .chain_plots import plot_trace as plot_trace
from .check import check as check
from .predictive_plots import plot_loo_pit as plot_loo_pit
from .predictive_plots import plot_ppc as plot_ppc
from .report import Report as Report
