"""A term and a regression as PyMC graphs."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor.signal import convolve1d

from ...samplers.additive.kernels.design import Design, take_rows
from ...samplers.additive.kernels.losses import Loss, is_quadratic
from ...samplers.additive.variables import KnownLikelihood, State, TermValues
from ..format.description import write_term
from .likelihood import Likelihood
from .noise.spread import Spread
from .observations import Observations
from .regression import MOST_STORED_ROWS, Regression
from .term import Term
from .trace import row_data


class TermGraph(NamedTuple):
    """A term's values, its state, and the fields of its design."""

    values: Any
    state: Any
    design: list[Any]


def add_term(
    model: pm.Model, term: Term, likelihood: Likelihood | None, prefix: str, autocorrelation: float
) -> TermGraph:
    """Register a term's data and state, and its counts under `prefix`."""
    coding, (constants, coords) = term.coding, write_term(term, likelihood)
    model.add_coords(dict(coords))
    data = []
    for name, (dims, values) in constants.items():
        # pm.Data refuses NaN, which here marks a missing value, so the real values go in afterwards.
        data.append(pm.Data(name, np.zeros(values.shape, values.dtype), dims=dims, shape=(None, *values.shape[1:])))
        data[-1].set_value(values, borrow=True)
    table, *dictionary = data[: len(Design._fields)]
    state: Any = State(f"{term.name}_state", term.prior, term.unit)
    state.tag.design_names, state.tag.autocorrelation = list(constants)[: len(Design._fields)], autocorrelation
    codes = state[: coding.slots]
    is_filled, is_pair = codes >= coding.blocks, codes.astype("int64") % coding.blocks >= coding.covariates
    pm.Deterministic(f"{prefix}size", (is_filled & ~is_pair).sum())
    if term.pair_prior:
        pm.Deterministic(f"{prefix}pairs", is_pair.sum())
    design = [table.reshape((table.shape[0], -1)).T if term.given_functions else table.T, *dictionary]
    values = TermValues(coding.slots, coding.classes, coding.blocks > coding.covariates, True)(state, *design)
    return TermGraph(values, state, design)


def _spread(spread: Spread, design: list[Any]) -> Any:
    parts: Any = (
        TermValues(part.slots, 1, True, False)(np.array([*part.state, 0.0]), *design)
        for part in (spread.guide, spread.columns)
    )
    guide, columns = parts
    knots, slopes = np.array(spread.knots), np.diff(spread.levels) / np.diff(spread.knots)
    climbed: Any = pt.clip(guide[:, None] - knots[:-1], 0, np.diff(knots))
    by_guide = spread.levels[0] + (climbed * slopes).sum(axis=1)
    return pt.exp(pt.clip(by_guide + columns, *spread.limits))


def _positive(name: str, prior: Any, floor: float) -> Any:
    return pm.Truncated(name, prior, lower=floor, default_transform=pm.distributions.transforms.log)


def regression_model(regression: Regression) -> pm.Model:
    term, likelihood, family = regression.term, regression.likelihood, regression.family
    scales, loss = likelihood.scales, likelihood.loss(term.design, regression.observed)
    with pm.Model(model=None) as model:
        values, state, design = add_term(model, term, likelihood, "", likelihood.autocorrelation)
        response = pm.Data("y_data", regression.observed.response.astype(int if family.is_discrete else float))
        data: Any = {name: pm.Data(name, vector) for name, vector in row_data(regression).items()}
        variables: Any = [state, pm.Normal("intercept", scales.offset, scales.intercept_sd)]
        sigma, shape = (pt.as_tensor(value, dtype="float64") for value in (scales.scale_floor, family.shape.value))
        if scales.scale_spread:
            variables.append(sigma := _positive("sigma", pm.HalfNormal.dist(scales.scale_spread), scales.scale_floor))
        if family.shape.spread:
            prior = pm.LogNormal.dist(np.log(family.shape.value), family.shape.spread)
            variables.append(shape := _positive(family.shape.name, prior, family.shape.floor))
        predictor = variables[1] + values + data.get("offset", 0.0)
        spread = _spread(likelihood.spread, design) if likelihood.spread else 1.0
        relative = spread / data.get("precision", 1.0) ** 0.5
        if term.design.rows <= MOST_STORED_ROWS:
            pm.Deterministic("mu", likelihood.mean(predictor, sigma, spread), dims="row")

        weight, law = data["weight"], (predictor, sigma * relative, shape)
        if is_quadratic(loss):
            centre, scale = _given_previous(likelihood, response, weight, predictor, relative)
            losses = ((family.transform(response) - centre) / scale) ** 2
        else:
            losses = -_log_likelihood(likelihood, weight, response, *law)
        pm.Deterministic("risk", (weight * losses).sum() / weight.sum())
        is_plain = (
            (loss.weight == 1).all() and not likelihood.autocorrelation and family.transform(response) is response
        )
        if is_plain:
            distribution, arguments = family.distribution(*law)
            distribution("y", **arguments, observed=response, dims="row")
        else:
            _custom_likelihood(likelihood, law, weight, response)
    read_loss = partial(_read_loss, likelihood, {"response": response} | data)
    known = KnownLikelihood(model, model.basic_RVs + model.potentials, loss, read_loss, variables)
    for variable in variables:
        variable.tag.known_likelihood = known
    return model


def _read_loss(likelihood: Likelihood, data: dict[str, Any], design: Design) -> tuple[Design, Loss]:
    """The rows that count, and their loss, from the model's data as they are now."""
    vectors = {"precision": np.ones(design.rows), "offset": np.zeros(design.rows)}
    vectors |= {name: np.array(variable.get_value(), dtype=float) for name, variable in data.items()}
    observed = Observations(**vectors)
    if any(len(vector) != design.rows for vector in observed):
        raise ValueError(
            f"X has {design.rows} rows, but y has {len(observed.response)} and the weights {len(observed.weight)}. "
            "To sample from new data, call set_data(X, y)."
        )
    counted = np.flatnonzero(observed.weight)
    design = take_rows(design, counted) if len(counted) < design.rows else design
    return design, likelihood.loss(design, observed.take(counted))


def _given_previous(likelihood: Likelihood, y: Any, weight: Any, predictor: Any, scale: Any) -> tuple[Any, Any]:
    """Each row's predictor and scale, given the last row before it that counts."""
    if not (carry := likelihood.autocorrelation):
        return predictor, scale
    counted: Any = pt.flatnonzero(weight)
    error = likelihood.family.transform(y) - predictor
    ones: Any = pt.ones_like(predictor)
    narrowing = ones[counted[1:]].set(np.sqrt(1 - carry**2))
    return predictor[counted[1:]].inc(carry * error[counted[:-1]]), scale * narrowing


def _log_likelihood(likelihood: Likelihood, weight: Any, y: Any, predictor: Any, scale: Any, shape: Any) -> Any:
    family = likelihood.family
    distribution, arguments = family.distribution(*_given_previous(likelihood, y, weight, predictor, scale), shape)
    return family.power * (pm.logp(distribution.dist(**arguments), family.transform(y)) + family.log_jacobian(y))


def _custom_likelihood(likelihood: Likelihood, law: tuple[Any, ...], weight: Any, response: Any) -> None:
    family, carry = likelihood.family, likelihood.autocorrelation

    def dist(predictor: Any, scale: Any, shape: Any, size: Any = None) -> Any:
        distribution, arguments = family.distribution(predictor, scale, shape)
        drawn = distribution.dist(**arguments, size=size)
        if carry:
            noise, lags = drawn - predictor, np.arange(np.log(1e-9) // np.log(abs(carry)) + 1)
            shocks = noise[1:].set(np.sqrt(1 - carry**2) * noise[1:])
            drawn = predictor + convolve1d(shocks, carry**lags)[: shocks.shape[0]]
        return family.untransform(drawn)

    def logp(value: Any, *law: Any) -> Any:
        return likelihood.temper * weight * _log_likelihood(likelihood, weight, value, *law)

    pm.CustomDist("y", *law, dist=dist, logp=logp, observed=response, dims="row").tag.is_weighted = True
