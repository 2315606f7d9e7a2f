"""A term and a regression as PyMC graphs."""

from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor.signal import convolve1d

from ...samplers.additive.kernels.design import Design, take_rows
from ...samplers.additive.kernels.loss import Loss, is_quadratic
from ...samplers.additive.variables import KnownLikelihood, State, TermValues
from ..families.base import positive_variable
from ..format.description import write_term
from .likelihood import Likelihood
from .noise.spread import Spread
from .observations import Observations
from .regression import Regression
from .term import Term
from .trace import class_coords, join_response, row_data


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
    evaluate, contrasts = (
        TermValues(coding.slots, coding.classes, coding.blocks > coding.covariates, True),
        likelihood and likelihood.family.contrasts,
    )
    if contrasts is None:
        values = evaluate(state, np.ones(1), *design)
    else:
        values = pt.stack([cast(Any, evaluate(state, mix, *design)) for mix in contrasts], axis=-1)
    return TermGraph(values, state, design)


def _spread(spread: Spread, design: list[Any]) -> Any:
    parts: Any = (
        TermValues(part.slots, 1, True, False)(np.array([*part.state, 0.0]), np.ones(1), *design)
        for part in (spread.guide, spread.columns)
    )
    guide, columns = parts
    knots, slopes = np.array(spread.knots), np.diff(spread.levels) / np.diff(spread.knots)
    climbed: Any = pt.clip(guide[:, None] - knots[:-1], 0, np.diff(knots))
    by_guide = spread.levels[0] + (climbed * slopes).sum(axis=1)
    return pt.exp(pt.clip(by_guide + columns, *spread.limits))


def _parameters(likelihood: Likelihood) -> dict[str, Any]:
    """The variables that are learned beside the state, by their names in `Draws`."""
    family, scales, variables = likelihood.family, likelihood.scales, {}
    if scales.intercept_sd:
        outputs = () if family.contrasts is None else family.contrasts.shape[1:]
        variables["intercept"] = pm.Normal("intercept", scales.offset, scales.intercept_sd, shape=outputs)
    if scales.scale_spread:
        variables["scale"] = positive_variable("sigma", pm.HalfNormal.dist(scales.scale_spread), scales.scale_floor)
    if family.shape.spread:
        variables["shape"] = family.shape_prior()
    return variables


def regression_model(regression: Regression) -> pm.Model:
    term, likelihood, family = regression.term, regression.likelihood, regression.family
    loss, (observed, by_row) = (
        likelihood.loss(term.design, regression.observed),
        row_data(likelihood, regression.observed),
    )
    with pm.Model(coords=class_coords(family), model=None) as model:
        values, state, design = add_term(model, term, likelihood, "", likelihood.autocorrelation)
        y, variables = pm.Data("y_data", observed), _parameters(likelihood)
        data: Any = {name: pm.Data(name, vector) for name, vector in by_row.items()}
        fixed = {
            "intercept": likelihood.scales.offset,
            "scale": likelihood.scales.scale_floor,
            "shape": family.shape.value,
        }
        intercept, sigma, shape = (
            variables.get(name, pt.as_tensor(value, dtype="float64")) for name, value in fixed.items()
        )
        predictor = (
            (intercept if family.contrasts is None else family.contrasts @ intercept) + values + data.get("offset", 0.0)
        )
        spread = _spread(likelihood.spread, design) if likelihood.spread else 1.0
        relative = spread / data.get("precision", 1.0) ** 0.5
        if regression.stores_means:
            pm.Deterministic(
                "mu", likelihood.mean(predictor, sigma, shape, spread), dims=("row", *class_coords(family))
            )
        for name, value in family.derived(intercept, shape).items():
            pm.Deterministic(name, value)

        weight, law, beside = (
            data["weight"],
            (predictor, sigma * relative, shape),
            [data[name] for name in family.beside_y],
        )
        centre, scale = _given_previous(likelihood, y, weight, predictor, relative)
        if is_quadratic(loss):
            losses = ((family.transform(y) - centre) / scale) ** 2
        else:
            losses = family.risk(_response(y, *beside), centre, sigma * scale, shape)
        pm.Deterministic("risk", (weight * losses).sum() / weight.sum())
        is_plain = (loss.weight == 1).all() and not likelihood.autocorrelation and family.transform(y) is y
        if is_plain and (distribution := family.distribution(*law)):
            distribution[0]("y", **distribution[1], observed=y, dims="row")
        else:
            _custom_likelihood(likelihood, (*law, *beside), weight, y)
    read_loss, variables = partial(_read_loss, likelihood, {"y": y} | data), {"state": state} | variables
    known = KnownLikelihood(model, model.basic_RVs + model.potentials, loss, read_loss, variables)
    for variable in variables.values():
        variable.tag.known_likelihood = known
    return model


def _response(y: Any, *beside: Any) -> Any:
    return pt.stack([y, *beside], axis=-1) if beside else y


def _read_loss(likelihood: Likelihood, data: dict[str, Any], design: Design) -> tuple[Design, Loss]:
    """The rows that count, and their loss, from the model's data as they are now."""
    vectors = {"precision": np.ones(design.rows), "offset": likelihood.family.read_offset(None, design.rows)}
    vectors |= {name: np.array(variable.get_value(), dtype=float) for name, variable in data.items()}
    response = join_response(*(vectors.pop(name) for name in ("y", *likelihood.family.beside_y)))
    observed = Observations(response, **vectors)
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


def _custom_likelihood(likelihood: Likelihood, law: tuple[Any, ...], weight: Any, y: Any) -> None:
    family, carry = likelihood.family, likelihood.autocorrelation

    def dist(predictor: Any, scale: Any, shape: Any, *rest: Any) -> Any:
        drawn = family.random(predictor, scale, shape, rest[-1], *rest[:-1])
        if carry:
            noise, lags = drawn - predictor, np.arange(np.log(1e-9) // np.log(abs(carry)) + 1)
            shocks = noise[1:].set(np.sqrt(1 - carry**2) * noise[1:])
            drawn = predictor + convolve1d(shocks, carry**lags)[: shocks.shape[0]]
        return family.untransform(drawn)

    def logp(value: Any, predictor: Any, scale: Any, shape: Any, *beside: Any) -> Any:
        given = _given_previous(likelihood, value, weight, predictor, scale)
        density = family.log_density(_response(value, *beside), *given, shape) + family.log_jacobian(value)
        return likelihood.temper * family.exponent * weight * density

    pm.CustomDist(
        "y", *law, dist=dist, logp=logp, signature=family.signature, dtype=y.dtype, observed=y, dims="row"
    ).tag.is_weighted = True
