"""The two PyMC ways in, a ready model and a term for the user's own, and how to give either new data."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import pymc as pm
import xarray as xr
from pytensor.tensor.variable import TensorVariable

from ...samplers.additive.variables import StateRV
from ..format.description import read_term
from ..slabs import DEFAULT_CLASSES
from ..tables.events import in_days
from ..tables.vectors import read_vector
from .fitting import Fitter, Latitude
from .graph import add_term, regression_model
from .likelihood import read_family
from .noise.choice import Freedom
from .observations import Beside, read_observations, weigh
from .posterior import read_rows
from .priors import GaussianSlab, UniformBall
from .regression import MOST_STORED_ROWS, build_regression
from .schedule import Schedule
from .term import Expectations, TermOptions, build_term, read_covariates
from .trace import choose_term, row_data


def SparseAdditive(
    name: str,
    X: Any,
    *,
    prior: GaussianSlab | UniformBall,
    alpha: float | None = None,
    beta: float | None = None,
    dictionary: Any = None,
    max_size: int | None = None,
    forced: Sequence[Any] | None = None,
    interactions: Any = False,
    shapes: Mapping[Any, Any] | None = None,
    autocorrelation: float = 0.0,
    dims: str | None = None,
) -> TensorVariable:
    """A sparse additive term, ψ(x) = Σ_{j in S} Σ_{k ≤ m_j} θ_jk φ_k(x_j), for use in your own PyMC model.

    The likelihood may be any that factorises over the rows and is smooth in the term. A table's functions are centred,
    so add your own intercept.

    Parameters
    ----------
    name : str
        The trace gets ``<name>_state``, ``<name>_size`` and, for up to 5,000 rows, ``<name>``.
    X : table of shape (n, p), or array of shape (n, p, K)
        A three-dimensional array holds dictionary values, and is used as it is: no centring, no scaling.
    prior : GaussianSlab or UniformBall
        It carries the term's scale, which a slab must be given.
    alpha, beta, dictionary, max_size, forced, interactions, shapes
        As in `sparse_additive_model`, but the default prior on |S| takes n as a quarter of the rows.
    autocorrelation : float
        Lets the likelihood couple each row to the one before, as autoregressive noise does. A rough figure will do: it
        only shapes proposals, and the posterior is that of your likelihood.
    dims : str, optional
        The name of the rows' dimension.

    Returns
    -------
    TensorVariable of shape (n,)
    """
    model = cast(pm.Model, pm.modelcontext(None))
    full_name = model.name_for(name)
    names = full_name, f"{full_name}_X", dims or f"{full_name}_row"
    if not -1 < autocorrelation < 1:
        raise ValueError(f"`autocorrelation` must lie strictly between -1 and 1, not {autocorrelation!r}.")
    schema, table = read_covariates(X)
    # The term cannot see y, so its prior on |S| counts the rows as it would for a yes or a no.
    expected = Expectations(len(table) / 4, None, DEFAULT_CLASSES)
    options = TermOptions(prior, alpha, beta, dictionary, max_size, forced, interactions, shapes)
    term = build_term(names, schema, table, np.ones(len(table)), options, expected)
    values = add_term(model, term, None, f"{full_name}_", float(autocorrelation)).values
    stored: Any = pm.Deterministic(name, values, dims=term.row_dim) if len(table) <= MOST_STORED_ROWS else values
    return stored


def sparse_additive_model(
    X: Any,
    y: Any,
    *,
    family: str = "gaussian",
    quantile: float | None = None,
    power: float | None = None,
    prior: GaussianSlab | UniformBall | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    delta: float | None = None,
    dictionary: Any = None,
    max_size: int | None = None,
    forced: Sequence[Any] | None = None,
    interactions: Any = False,
    shapes: Mapping[Any, Any] | None = None,
    sample_weight: Any = None,
    weight_kind: str | None = None,
    offset: Any = None,
    trials: Any = None,
    entry: Any = None,
) -> pm.Model:
    """The Gibbs posterior of sparse additive regression, as a PyMC model.

    With an order m_j for each covariate in the active set S, and d = Σ m_j,

        ρ(m, θ) ∝ α^(-|S|) / C(p, |S|) · β^(-d) · π_m(θ) · exp(-δ R_n(θ)),

    where R_n is the mean squared residual. docs/model.md gives the defaults in full.

    Parameters
    ----------
    X : table of shape (n, p), or array of dictionary values of shape (n, p, K)
        Columns may hold numbers, dates, text or categories, with gaps.
    y : array of shape (n,)
        Any labels for "multinomial" and "ordinal", and for "survival" as in `SparseAdditiveSurvival`.
    family : str
        "gaussian", "student_t", "student_t+nu", "lognormal", "log_student_t", "gamma", "tweedie", "quantile",
        "poisson", "negative_binomial", "bernoulli", "binomial", "ordinal", "multinomial" or "survival". The first five
        take the parts "+trimmed", "+capped", "+spread" and "+ar1", and all but the last take "+tempered". A part's
        figures come from short, seeded runs, and are then fixed. See docs/responses.md and docs/noise.md.
    quantile : float, optional
        The level, for ``family="quantile"``.
    power : float, optional
        For ``family="tweedie"``, from 1.05 to 1.95. By default it is learned.
    prior : GaussianSlab or UniformBall, optional
        π_m. By default, a slab scaled to y.
    alpha, beta : float, optional
        Given together, they mean exactly the formula above. If either is left out, the law of an active covariate's
        order is normalised, so that P(|S| = s) ∝ α^(-s). Without `alpha`, P(|S| = s) ∝ 0.99^s exp(-s² / 2n),
        and copies of a column share its prior weight.
    delta : float, optional
        A fixed temperature δ, which acts as a noise variance of n / (2δ). Predictive widths and LOO then follow δ and
        not the noise. By default the noise level is learned.
    dictionary : "splines", "trigonometric", Splines, Trigonometric or list of functions, optional
    max_size : int, optional
        The cap on |S|, not counting forced covariates; 50 by default, and fewer for several classes.
        `diagnostics.check` says if it binds.
    forced : names or positions of columns, optional
        Covariates that are always in.
    interactions : bool, or list of pairs of columns
        Whether two active columns may also act together, or the only pairs that may.
    shapes : dict, optional
        By column: "linear", "increasing", "decreasing" or ``("periodic", period)``. The period of a column of times is
        a duration or "year". A shape holds in every draw and at any value. A monotone column joins no pair.
    sample_weight : array of shape (n,), optional
    weight_kind : {"counts", "relative", "precision"}, optional
        A row of weight w is w copies of it; or only the weights' ratios matter, and all the rows carry the evidence of
        (Σw)² / Σw²; or its noise has the variance σ² / w. By default, whole numbers are counts and others are relative.
    offset : array of shape (n,), optional
        A known part of the predictor, such as the logarithm of an exposure. "multinomial" takes one for each class.
    trials : int or array of shape (n,), optional
        For ``family="binomial"``, whose y counts the successes.
    entry : array of shape (n,), optional
        For ``family="survival"``, the time at which each row came under observation.

    Returns
    -------
    pymc.Model
        Its posterior holds ``f_state``, ``intercept``, ``size``, ``risk`` (R_n, or minus the mean log likelihood for
        other families), what the family learns (such as ``sigma``), ``pairs`` if there can be any,
        and ``mu`` for up to 5,000 rows.
    """
    if isinstance(family, str) and family == "auto":
        raise ValueError(
            "Only the estimator chooses its `family`. Fit a SparseAdditiveRegressor, and read its `model_`."
        )
    chosen, parts = read_family(family, quantile=quantile, power=power, delta=delta)
    options = TermOptions(prior, alpha, beta, dictionary, max_size, forced, interactions, shapes)
    regression = build_regression(X, y, chosen, options, Beside(sample_weight, offset, trials, entry), weight_kind)
    schedule = Schedule(draws=None, tune=None, chains=2, max_thin=None, n_jobs=1, progressbar=False)
    fitter = Fitter(regression, Latitude(Freedom(demanded=parts)), schedule, np.random.default_rng(0))
    return regression_model(fitter.choose()[0])


def set_data(
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    offset: Any = None,
    trials: Any = None,
    entry: Any = None,
    term: str | None = None,
    model: pm.Model | None = None,
) -> None:
    """Give a model new rows. The dictionary and the prior stay as they were fitted.

    Parameters
    ----------
    X : table with the training columns
    y, sample_weight : arrays of shape (n,), optional
        For the ready model. Predictions need neither; sampling again needs y. Under weight_kind="precision", the
        weights also set the noise of predictions.
    offset : array of shape (n,), optional
        Needed if the model was built with one.
    trials, entry : optional
        As in `sparse_additive_model`. Without y, rows have one trial each and enter at time 0.
    term : str, optional
        Which term, if the model has several.
    model : pymc.Model, optional
        By default, the one in context.
    """
    model = cast(pm.Model, pm.modelcontext(model))
    states: Any = [variable for variable in model.free_RVs if isinstance(variable.owner.op, StateRV)]
    name = choose_term([state.name.removesuffix("_state") for state in states], term, "model")
    stored = [*model[f"{name}_state"].tag.design_names, f"{name}_format"]
    constants = xr.Dataset(
        {data: (model.named_vars_to_dims[data], model[data].get_value(borrow=True)) for data in stored},
        {dim: list(model.coords[dim] or ()) for dim in (f"{name}_covariate", f"{name}_description")},
    )
    described, likelihood = read_term(name, constants)
    new = read_rows(described, likelihood, X, Beside(sample_weight if y is None else None, offset, trials), "the model")
    count, updates = new.design.rows, {"offset": new.offset, "precision": new.precision}
    if likelihood and likelihood.family.beside_y:
        updates |= {
            "event": np.zeros(count),
            "entry": np.zeros(count) if entry is None else read_vector(in_days(entry), "entry", count),
        }
    values = new.design.columns.T.reshape(count, *described.values.shape[1:])
    if y is not None:
        if likelihood is None:
            raise ValueError(f"{name!r} is a term in your own model, so give that model its y with pm.set_data.")
        given = read_observations(X, y, Beside(sample_weight, offset, trials, entry), count, likelihood.family)
        observed = weigh(given, values, likelihood.weight_kind, likelihood.family)[0]
        if not ((observed.weight == 1).all() or hasattr(model["y"].tag, "is_weighted")):
            if sample_weight is not None:
                raise ValueError("`sample_weight` needs y, and a model that was built with weights other than 1.")
            observed = given
        updates["y_data"], by_row = row_data(likelihood, observed)
        updates |= by_row
    has_labels = model.coords.get(described.row_dim) is not None and count != len(model.coords[described.row_dim] or ())
    model.set_data(
        described.data_name, np.zeros(values.shape), {described.row_dim: range(count)} if has_labels else None
    )
    model[described.data_name].set_value(values, borrow=True)
    for data, vector in updates.items():
        if likelihood and data in model:
            model[data].set_value(vector.astype(model[data].dtype))
