"""Five cases solved by brute force at 60 digits."""

import json
from pathlib import Path

import numpy as np
import pytest

from pacbayes.models import BetaBinomial, Complexity, Independent, MarkovTree, Nested, OracleInequality, ProjectionEWA

CASES = json.loads((Path(__file__).parents[2] / "data" / "ewa.json").read_text())["cases"]
PRIORS = {
    "independent": lambda inclusion_probability: Independent(inclusion_probability),
    "beta_binomial": BetaBinomial,
    "complexity": Complexity,
    "nested": lambda mass_of_first_k_coordinates: Nested(mass_of_first_k_coordinates),
    "markov_tree": lambda parent, p_in_root, p_in_if_parent_in, p_in_if_parent_out: MarkovTree(
        parent, root=p_in_root, after_in=p_in_if_parent_in, after_out=p_in_if_parent_out
    ),
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reference_case(case):
    given = case["inputs"]
    y, truth, sigma, eta = np.array(given["y"]), np.array(given["true_f"]), given["sigma"], given["eta"]
    settings = dict(given["prior"])
    prior = PRIORS[settings.pop("type")](**settings)
    theorem = OracleInequality(
        y.size, sigma, given["lambda"], exponent=given["p"], slack=given["delta"], sup_norm=given["sup_norm"]
    )
    post = ProjectionEWA(y, sigma=sigma, temperature=given["lambda"], penalty=theorem.penalty, prior=prior)
    oracle = np.abs(truth) > sigma

    computed = {
        "penalty_per_coordinate": theorem.minimal_penalty,
        "inclusion_probabilities": post.inclusion,
        "aggregate": post.aggregate,
        "log_normaliser": post.log_normalizer,
        "size_probabilities": post.size_probabilities,
        "kl_posterior_to_prior": post.kl_to_prior,
        "loss_of_aggregate": np.mean((post.aggregate - truth) ** 2),
        "loss_of_oracle_projection": np.mean((post.project(oracle) - truth) ** 2),
        "log_prior_of_oracle_set": prior.tilt(np.zeros(y.size)).log_prior(oracle.astype(np.int8)),
        "theorem1_epsilon": theorem.epsilon,
        "theorem1_size_coefficient": theorem.size_coefficient,
        "theorem1_kl_coefficient": theorem.kl_coefficient,
        "theorem1_rhs_at_dirac_on_oracle_set": post.oracle_bound(truth, eta=eta, rho=oracle, inequality=theorem),
        "theorem1_rhs_at_infimum": post.oracle_bound(truth, eta=eta, inequality=theorem),
    }
    for name, value in computed.items():
        np.testing.assert_allclose(value, case["outputs"][name], rtol=1e-10, atol=1e-12, err_msg=name)
