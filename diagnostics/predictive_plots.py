"""Posterior predictive checks, each in the form that suits the response. ArviZ draws all but the quantile's."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import arviz as az
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy import stats

from ..models.additive.posterior import Posterior
from ..models.additive.regression import Regression
from ..models.additive.trace import as_trace, read_posterior, read_regression, terms_in
from ..models.families.classes import ClassFamily
from ..models.families.survival import Survival
from ..models.tables.schema import list_names
from .additive.predictive import predictive_trace, sample_rows, spaced_draws
from .additive.survival_plots import plot_survival
from .figures import arviz_layout, one_panel, open_frame, plain, quiet_arviz

_SIZE = 5.0, 3.4
_PROB = 0.9
_PPC_DRAWS, _PPC_ROWS = 400, 5000
_LOO_DRAWS, _LOO_ROWS = 2000, 2000
_MOST_ROOTOGRAM_COUNT = 60
_REMEDIES = {
    "posterior_predictive": "pm.sample_posterior_predictive(idata, extend_inferencedata=True)",
    "log_likelihood": "pm.compute_log_likelihood(idata)",
}


def plot_ppc(fit: Any, *, var_name: str | None = None, random_seed: Any = 0) -> Axes:
    """The observed response beside replicates drawn from the posterior.

    A continuous response gives densities, or distribution functions if its tails are heavy. Counts give a rootogram,
    or distribution functions if they are large. A binary response gives a calibration curve. A quantile fit does not
    model the noise, so it gives the share of y below the fitted quantile, in groups of rows. Classes give the
    count of each, and survival times `plot_survival` with one group. Bands hold 90%.

    Beyond 5,000 rows, a random 5,000 are used. Rows count once each, whatever their positive weight.

    Parameters
    ----------
    fit : DataTree or fitted estimator
        A trace of your own model needs its ``posterior_predictive`` group.
    var_name : str, optional
        Which observed variable, if your model has several.
    random_seed : int or Generator, optional

    Returns
    -------
    Axes
    """
    regression = _ready_model(fit)
    if regression and regression.family.level:
        return _plot_share_below(read_posterior(fit), regression, regression.family.level)
    if regression and isinstance(regression.family, Survival):
        return plot_survival(fit, 1, prob=_PROB)
    data, name = _replicates(fit, var_name, ["posterior_predictive"], _PPC_DRAWS, _PPC_ROWS, random_seed)
    observed, replicates = data["observed_data"]["y"].to_numpy(), data["posterior_predictive"]["y"].to_numpy()
    if _is_binary(data):
        return _calibration(data, "predicted probability", name)
    if regression and isinstance(regression.family, ClassFamily):
        return _plot_class_counts(regression.family.labels, observed, replicates)

    both = np.append(replicates, observed)
    low, lower, upper, high = np.quantile(both, [0.005, 0.25, 0.75, 0.995])
    low, high = min(low, np.quantile(observed, 0.005)), max(high, np.quantile(observed, 0.995))
    is_count = replicates.dtype.kind == "i"
    if is_count and both.min() >= 0 and high <= _MOST_ROOTOGRAM_COUNT:
        # Every distinct count gets a mark, so the far tail is pooled.
        top = int(high) + 1
        pooled = data.map_over_datasets(lambda group: group.clip(max=top))
        visuals = {"grid": False, "observed_markers": False, "predictive_markers": {"marker": "o"}}
        ax = _draw(az.plot_ppc_rootogram, pooled, ci_prob=_PROB, point_estimate="mean", visuals=visuals)
        # ArviZ leaves out a count that was never observed, which is just where a model may be wrong.
        seen = np.bincount(observed.clip(0, top), minlength=min(both.max(), top) + 1)
        ax.plot(seen, "ko", markersize=3.5, zorder=3, clip_on=False)
        ax.set(xlabel=f"{name} (the last mark is {top} or more)" if both.max() > top else name, ylabel="rows")
        ax.locator_params("x", integer=True)
        return _legend(ax, linestyle="", marker="o")
    if is_count or np.ptp(both) > 15 * (upper - lower) or np.ptp(observed) == 0 or np.mean(observed == 0) > 0.05:
        # ArviZ's grid spans each sample's range, and a far outlier would leave none of it for the rest.
        margin = 0.05 * (high - low) or 1.0
        clipped = data.map_over_datasets(lambda group: group.clip(low - 2 * margin, high + 2 * margin))
        ax = _draw(az.plot_ppc_dist, clipped, kind="ecdf", visuals={"remove_axis": False})
        ax.set(xlabel=name, ylabel="share of rows below", xlim=(low - margin, high + margin))
    else:
        ax = _draw(az.plot_ppc_dist, data, kind="kde", visuals={"remove_axis": False})
        ax.set(xlabel=name, ylabel="density", ylim=(0, None))
    return _legend(ax)


def plot_loo_pit(fit: Any, *, var_name: str | None = None, random_seed: Any = 0) -> Axes:
    """Whether each y is typical of its leave-one-out predictive distribution.

    It shows the distribution function of the LOO-PIT values less the uniform one, with ArviZ's test of uniformity.
    A calibrated model stays near 0; one that is too sure rises above 0 on the left and falls below it on the right.
    Ties between counts are broken at random. A binary response gives the calibration curve of its leave-one-out
    probabilities instead. For a quantile fit only the marked level matters. A title counts any rows whose Pareto k
    is too high for their importance weights to be relied on.

    Beyond 2,000 rows, a random 2,000 are used.

    Parameters
    ----------
    fit : DataTree or fitted estimator
        A trace of your own model needs its ``posterior_predictive`` and ``log_likelihood`` groups.
    var_name : str, optional
        Which observed variable, if your model has several.
    random_seed : int or Generator, optional

    Returns
    -------
    Axes
    """
    rng, regression = np.random.default_rng(random_seed), _ready_model(fit)
    data, name = _replicates(fit, var_name, list(_REMEDIES), _LOO_DRAWS, _LOO_ROWS, rng)
    observed, replicates = data["observed_data"]["y"], data["posterior_predictive"]["y"]
    log_likelihood = data["log_likelihood"]["y"]
    # Pareto smoothing refuses tied tails, as at a row that every draw classifies with certainty.
    log_likelihood = log_likelihood + 1e-9 * rng.standard_normal(log_likelihood.shape)
    with quiet_arviz(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Estimated shape parameter of Pareto")
        loo: Any = az.loo(
            xr.DataTree.from_dict({"log_likelihood": log_likelihood.to_dataset()}), pointwise=True, reff=1
        )
    if _is_binary(data):
        right = np.exp(loo.elpd_i).clip(0, 1)
        chances = right.where(observed == 1, 1 - right).to_numpy()
        replicates.values = (rng.random(replicates.shape) < chances).astype(int)
        data["posterior_predictive"]["y"] = replicates
        ax = _calibration(data, "leave-one-out probability", name)
    else:
        if regression and regression.family.has_ties:
            pit = _exact_pit(read_posterior(fit), regression, data, loo, rng)
        else:
            pit = _loo_pit(observed, replicates, loo, rng)
        level = regression.family.level if regression else None
        untested = {"p_value_text": False, "suspicious_points": False} if level else {}
        values = xr.DataTree.from_dict({"loo_pit": pit.to_dataset(name="y")})
        ax = _draw(az.plot_ecdf_pit, values, group="loo_pit", sample_dims=["row"], visuals=untested)
        ax.set(xlabel=f"LOO-PIT of {name}", ylabel="ECDF less uniform", ylim=1.1 * np.array(ax.get_ylim()))
        if level:
            spread = np.array(stats.binom.interval(_PROB, pit.size, level)) / pit.size - level
            ax.vlines(level, *spread, color="black", linewidth=2, label="90% range at the fitted quantile")
            ax.legend(frameon=False)
    if doubtful := int((loo.pareto_k > loo.good_k).sum()):
        note = f"Pareto k is over {loo.good_k:.2f} at {doubtful:,} of {observed.size:,} rows"
        ax.set_title(note, loc="right", fontsize="small", color="0.4")
    return ax


def _loo_pit(observed: Any, replicates: Any, loo: Any, rng: np.random.Generator) -> xr.DataArray:
    """A y beyond all its replicates must not get a PIT of exactly 0 or 1, which alone would fail the test.

    ArviZ fits Pareto tails for that, but they do not suit counts. There, y is ranked as one more draw.
    """
    is_count, draws = replicates.dtype.kind == "i", replicates.size // observed.size
    pit, _ = replicates.azstats.loo_pit(
        observed, log_weights=loo.log_weights, pareto_k=loo.pareto_k, random_state=rng, pareto_pit=not is_count
    )
    return (draws * pit + rng.random(pit.size)) / (draws + 1) if is_count else pit


def _exact_pit(posterior: Posterior, regression: Regression, data: Any, loo: Any, rng: np.random.Generator) -> Any:
    """From the family's own distribution function, at random within what a tie or a censored time leaves open."""
    rows, draws = data.attrs["rows"], data.attrs["draws"]
    posterior, y = posterior.take(draws, posterior.chains), regression.observed.response[rows]
    weights = np.exp(loo.log_weights.transpose("chain", "draw", "row").to_numpy()).reshape(len(draws), len(rows))
    pit = rng.random(len(rows))
    for part, predictor, scale in posterior.conditional_chunks(regression, rows):
        lower, upper = regression.family.probability_range(y[part], predictor, scale, posterior.shape[:, None])
        pit[part] = np.average(lower + pit[part] * (upper - lower), axis=0, weights=weights[:, part])
    return data["observed_data"]["y"].copy(data=pit.clip(1e-9, 1 - 1e-9))


def _plot_class_counts(labels: Sequence[str], observed: np.ndarray, replicates: np.ndarray) -> Axes:
    places, ax = np.arange(len(labels)), one_panel(None, *_SIZE)
    counts = np.array([np.sum(replicates == place, axis=-1).ravel() for place in places])
    ax.vlines(
        places, *np.quantile(counts, [0.5 - _PROB / 2, 0.5 + _PROB / 2], axis=1), color="C0", alpha=0.4, linewidth=5
    )
    ax.plot(places, counts.mean(axis=1), "o", color="C0")
    ax.plot(places, np.bincount(observed, minlength=len(labels)), "ko", markersize=3.5)
    ax.set_xticks(places, [plain(label, 16) for label in labels], rotation=40, ha="right", rotation_mode="anchor")
    ax.set(ylabel="rows", xlim=(-0.5, len(labels) - 0.5))
    return _legend(ax, linestyle="", marker="o")


def _ready_model(fit: Any) -> Regression | None:
    trace = as_trace(fit)
    names = terms_in(trace)
    return read_regression(trace) if len(names) == 1 and read_posterior(trace).likelihood else None


def _replicates(
    fit: Any, var_name: str | None, groups: list[str], draws: int, rows: int, random_seed: Any
) -> tuple[xr.DataTree, str]:
    """``observed_data`` and the `groups`, cut down to size, with the variable as ``y`` along ``row``; and its name.

    For the ready model, the attributes say which of its rows and draws those are.
    """
    trace, rng = as_trace(fit), np.random.default_rng(random_seed)
    names = [str(name) for name in trace["observed_data"].data_vars] if "observed_data" in trace else []
    name = names[0] if var_name is None and len(names) == 1 else var_name
    if name is None or name not in names:
        raise ValueError(f"Pass `var_name=` with an observed variable. The trace has {list_names(names) or 'none'}.")
    if is_ready := bool(_ready_model(trace)):
        trace = predictive_trace(trace, draws=draws, rows=rows, random_seed=rng)
    observed = trace["observed_data"][name]
    kept = sample_rows(np.arange(observed.size), rows, rng)
    arrays = {}
    for group in groups:
        if group not in trace or name not in trace[group]:
            raise ValueError(f"The trace has no {group} for {name!r}. Run {_REMEDIES[group]} in your model.")
        variable = trace[group][name].transpose("chain", "draw", ...)  # pyright: ignore[reportAttributeAccessIssue]
        if variable.shape[2:] != observed.shape:
            raise ValueError(f"The trace's {group} is for other rows than its observed {name!r}.")
        chains, length = variable.shape[:2]
        values = variable.to_numpy().reshape(chains, length, -1)
        arrays[group] = values[np.ix_(range(chains), spaced_draws(chains, length, draws), kept)]
    arrays["observed_data"] = observed.to_numpy().ravel()[kept].astype(arrays["posterior_predictive"].dtype)
    data = az.from_dict({group: {"y": values} for group, values in arrays.items()}, dims={"y": ["row"]})
    if is_ready:
        chains, length = as_trace(fit)["posterior"].sizes["chain"], as_trace(fit)["posterior"].sizes["draw"]
        places = as_trace(fit)["observed_data"].to_dataset().get_index("row").get_indexer(np.asarray(observed["row"]))
        data.attrs = {
            "rows": places,
            "draws": np.add.outer(length * np.arange(chains), spaced_draws(chains, length, draws)).ravel(),
        }
    return data, plain(name)


def _is_binary(data: xr.DataTree) -> bool:
    groups = "observed_data", "posterior_predictive"
    return all(np.isin(data[group]["y"].to_numpy(), (0, 1)).all() for group in groups)


def _draw(plot: Callable[..., Any], data: xr.DataTree, **options: Any) -> Axes:
    with quiet_arviz():
        ax = plot(data, **arviz_layout(_SIZE), **options).get_viz("plot", "y")
    ax.set_title("")
    for label in (ax.xaxis.label, ax.yaxis.label):
        label.set_fontsize("medium")
    return open_frame(ax)


def _legend(ax: Axes, **style: Any) -> Axes:
    handles = [Line2D([], [], color=colour, **style) for colour in ("black", "C0")]
    ax.legend(handles, ["observed", "replicated"], frameon=False)
    return ax


def _calibration(data: xr.DataTree, xlabel: str, name: str) -> Axes:
    ax = _draw(az.plot_ppc_pava, data, ci_prob=_PROB)
    ax.set(xlabel=xlabel, ylabel=f"share of rows with {name} = 1")
    ax.legend([ax.lines[-1], ax.collections[-1]], ["observed", "90% of replicates"], frameon=False, loc="upper left")
    return ax


def _plot_share_below(posterior: Posterior, regression: Regression, level: float) -> Axes:
    counted, response = regression.observed.weight > 0, regression.observed.response
    fitted = posterior.mean_predictor(regression.rows)[counted]
    # Many rows lie close to the fitted quantile, so each counts by its posterior probability of being below.
    chunks = posterior.thinned(_PPC_DRAWS).predictor_chunks(regression.rows)
    below = np.concatenate([(response[rows] <= draws).mean(axis=0) for rows, draws in chunks])[counted]
    # Each group should expect a few rows on the rarer side.
    count = int(np.clip(len(fitted) * min(level, 1 - level) // 5, 1, 10))
    groups = np.array_split(np.argsort(fitted), count)
    centres, sizes = [np.median(fitted[rows]) for rows in groups], np.array([len(rows) for rows in groups])
    ax = one_panel(None, *_SIZE)
    ax.axhline(level, color="0.6", linestyle="--", linewidth=0.8)
    low, high = stats.binom.interval(_PROB, sizes, level)
    ax.vlines(centres, low / sizes, high / sizes, color="C0", alpha=0.4, linewidth=5, label="90% range if calibrated")
    ax.plot(centres, [below[rows].mean() for rows in groups], "ko", label="observed")
    ax.set(xlabel=f"fitted {level:g} quantile", ylabel="share of y below it")
    ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax
