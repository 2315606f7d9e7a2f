"""The two PyMC ways in, a ready model and a term for the user's own, and how to give either new data."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr
from pytensor.tensor.variable import TensorVariable

from ...samplers.additive.design import Design
from ...samplers.additive.variables import KnownLikelihood, State, StateRV, TermValues
from .families import Family, read_weights
from .priors import GaussianSlab, UniformBall
from .regression import MOST_STORED_ROWS, Regression, build_regression, likelihood_of
from .term import Term, build_term, read_covariates
from .trace import choose_term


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
    alpha, beta, dictionary, max_size, forced
        As in `sparse_additive_model`, but the default prior on |S| takes n as a quarter of the rows.
    dims : str, optional
        The name of the rows' dimension.

    Returns
    -------
    TensorVariable of shape (n,)
    """
    model = cast(pm.Model, pm.modelcontext(None))
    full_name = model.name_for(name)
    names = full_name, f"{full_name}_X", dims or f"{full_name}_row"
    options = {"alpha": alpha, "beta": beta, "dictionary": dictionary, "max_size": max_size, "forced": forced}
    schema, table = read_covariates(X)
    # The term cannot see y, so its prior on |S| counts the rows as it would for a yes or a no.
    term = build_term(names, schema, table, np.ones(len(table)), len(table) / 4, None, prior=prior, **options)
    values, _ = _add_term(model, term, f"{full_name}_size")
    stored: Any = pm.Deterministic(name, values, dims=term.row_dim) if len(table) <= MOST_STORED_ROWS else values
    return stored


def sparse_additive_model(
    X: Any,
    y: Any,
    *,
    family: str = "gaussian",
    quantile: float | None = None,
    prior: GaussianSlab | UniformBall | None = None,
    alpha: float | None = None,
    beta: float | None = None,
    delta: float | None = None,
    dictionary: Any = None,
    max_size: int | None = None,
    forced: Sequence[Any] | None = None,
    sample_weight: Any = None,
) -> pm.Model:
    """The Gibbs posterior of sparse additive regression, as a PyMC model.

    With an order m_j for each covariate in the active set S, and d = Σ m_j,

        ρ(m, θ) ∝ α^(-|S|) / C(p, |S|) · β^(-d) · π_m(θ) · exp(-δ R_n(θ)),

    where R_n is the mean squared residual. docs/additive.md gives the defaults in full.

    Parameters
    ----------
    X : table of shape (n, p), or array of dictionary values of shape (n, p, K)
        Columns may hold numbers, dates, text or categories, with gaps.
    y : array of shape (n,)
    family : {"gaussian", "bernoulli", "poisson", "negative_binomial", "student_t", "quantile"}
    quantile : float, optional
        The level, for ``family="quantile"``.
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
        The cap on |S|, not counting forced covariates; 50 by default. `diagnostics.check` says if it binds.
    forced : names or positions of columns, optional
        Covariates that are always in.
    sample_weight : array of shape (n,), optional
        A row of weight w counts as w copies of it.

    Returns
    -------
    pymc.Model
        Its posterior holds ``f_state``, ``intercept``, ``size``, ``risk`` (R_n, or minus the mean log likelihood for
        other families), ``sigma`` if there is a scale to learn, and ``mu`` for up to 5,000 rows.
    """
    options = {"alpha": alpha, "beta": beta, "dictionary": dictionary, "max_size": max_size, "forced": forced}
    return regression_model(build_regression(X, y, sample_weight, Family(family, quantile, delta), prior, **options))


def regression_model(regression: Regression) -> pm.Model:
    term, family, scales = regression.term, regression.family, regression.scales
    with pm.Model(model=None) as model:
        values, state = _add_term(model, term, "size")
        response = pm.Data("y_data", regression.response.astype(int if family.is_discrete else float))
        weight: Any = pm.Data("weight", regression.weight)
        intercept = pm.Normal("intercept", scales.offset, scales.intercept_sd)
        learned = None
        if scales.scale_spread:
            half_normal, log = pm.HalfNormal.dist(scales.scale_spread), pm.distributions.transforms.log
            learned = pm.Truncated("sigma", half_normal, lower=scales.scale_floor, default_transform=log)
        scale = pt.as_tensor(scales.scale_floor, dtype="float64") if learned is None else learned
        predictor = intercept + values
        if term.design.rows <= MOST_STORED_ROWS:
            pm.Deterministic("mu", family.inverse_link(predictor), dims="row")
        distribution, arguments = family.distribution(predictor, scale)
        log_likelihood: Any = pm.logp(distribution.dist(**arguments), response)
        losses = (response - predictor) ** 2 if family.name == "gaussian" else -family.power * log_likelihood
        pm.Deterministic("risk", (weight * losses).sum() / weight.sum())
        if family.power == 1 and (regression.weight == 1).all():
            distribution("y", **arguments, observed=response, dims="row")
        else:
            _weighted_likelihood(family, predictor, scale, weight, response)
    factors = model.basic_RVs + model.potentials
    loss = family.loss(regression.response, regression.weight, scales)
    known = KnownLikelihood(model, factors, loss, response, weight, family.power, state, intercept, learned)
    for variable in known.variables:
        variable.tag.known_likelihood = known
    return model


def _weighted_likelihood(family: Family, predictor: Any, scale: Any, weight: Any, response: Any) -> None:
    def dist(predictor: Any, scale: Any, size: Any = None) -> Any:
        distribution, arguments = family.distribution(predictor, scale)
        return distribution.dist(**arguments, size=size)

    def logp(value: Any, predictor: Any, scale: Any) -> Any:
        return family.power * weight * pm.logp(dist(predictor, scale), value)

    pm.CustomDist("y", predictor, scale, dist=dist, logp=logp, observed=response, dims="row").tag.is_weighted = True


def _add_term(model: pm.Model, term: Term, size_name: str) -> tuple[Any, Any]:
    """Register a term's data, state and size. Return its values and its state."""
    prior, (constants, coords) = term.prior, term.constants()
    model.add_coords(dict(coords))
    data = []
    for name, (dims, values) in constants.items():
        # pm.Data refuses NaN, which here marks a missing value, so the real values go in afterwards.
        data.append(pm.Data(name, np.zeros(values.shape, values.dtype), dims=dims, shape=(None, *values.shape[1:])))
        data[-1].set_value(values, borrow=True)
    table, *dictionary = data[: len(Design._fields)]
    state: Any = State(f"{term.name}_state", prior, term.unit)
    state.tag.design_names = list(constants)[: len(Design._fields)]
    pm.Deterministic(size_name, (state[: prior.slots] >= len(prior.base)).sum())
    columns = table.reshape((table.shape[0], -1)).T if term.given_functions else table.T
    return TermValues(prior.slots, len(prior.concentration))(state, columns, *dictionary), state


def set_data(
    X: Any, y: Any = None, *, sample_weight: Any = None, term: str | None = None, model: pm.Model | None = None
) -> None:
    """Give a model new rows. The dictionary and the prior stay as they were fitted.

    Parameters
    ----------
    X : table with the training columns
    y, sample_weight : arrays of shape (n,), optional
        For the ready model. Predictions need neither; sampling again needs y.
    term : str, optional
        Which term, if the model has several.
    model : pymc.Model, optional
        By default, the one in context.
    """
    model = cast(pm.Model, pm.modelcontext(model))
    states: Any = [variable for variable in model.free_RVs if isinstance(variable.owner.op, StateRV)]
    name = choose_term([state.name.removesuffix("_state") for state in states], term, "model")
    constants = xr.Dataset(
        {
            data: (model.named_vars_to_dims[data], model[data].get_value(borrow=True))
            for data in model[f"{name}_state"].tag.design_names
        },
        {dim: list(model.coords[dim] or ()) for dim in (f"{name}_covariate", f"{name}_description")},
    )
    new = Term.read(name, constants).at(X)
    rows, updates = new.design.rows, {}
    if y is not None:
        family = likelihood_of(new)[0]
        updates = {"y_data": family.read_response(y, rows), "weight": read_weights(sample_weight, rows)}
    if sample_weight is not None and (y is None or not hasattr(model["y"].tag, "is_weighted")):
        raise ValueError("`sample_weight` needs y, and a model that was built with weights other than 1.")
    has_labels = model.coords.get(new.row_dim) is not None and rows != len(model.coords[new.row_dim] or ())
    model.set_data(new.data_name, np.zeros(new.values.shape), {new.row_dim: range(rows)} if has_labels else None)
    model[new.data_name].set_value(new.values, borrow=True)
    for data, values in updates.items():
        model[data].set_value(values.astype(model[data].dtype))
