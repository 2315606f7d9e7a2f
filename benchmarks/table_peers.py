"""The peers on tables. Each gives its predictions, and BART its 90% intervals too."""

import lightgbm as lgb
import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LassoCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from stochtree import BARTModel

from .problems import Array
from .table_problems import Split

type Prediction = tuple[Array, Array | None]

PROB = 0.9
_BOOSTING = {
    "learning_rate": 0.04,
    "min_data_in_leaf": 5,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "feature_fraction": 0.6,
    "max_bin": 63,
    "num_threads": 1,
    "verbose": -1,
    "metric": "l2",
}


def numeric(split: Split) -> tuple[Array, Array]:
    """Dummies for text, the median for gaps, and no constant columns."""
    both = pd.get_dummies(pd.concat([split.X, split.X_test]), dtype=float).astype(float)
    train = both[: len(split.y)]
    both = both.fillna(train.median()).loc[:, train.std() > 0].to_numpy()
    return both[: len(split.y)], both[len(split.y) :]


def lasso(X: Array, y: Array, X_test: Array) -> Prediction:
    return make_pipeline(StandardScaler(), LassoCV(max_iter=5000, tol=1e-3)).fit(X, y).predict(X_test), None


def extra_trees(X: Array, y: Array, X_test: Array) -> Prediction:
    return ExtraTreesRegressor(300, max_features=0.5, random_state=0).fit(X, y).predict(X_test), None


def lightgbm(X: Array, y: Array, X_test: Array) -> Prediction:
    """The number of leaves and of rounds are chosen by 5-fold cross-validation."""
    tried = []
    for leaves in (4, 12):
        options = _BOOSTING | {"num_leaves": leaves}
        stop = [lgb.early_stopping(60, verbose=False)]
        curve = lgb.cv(options, lgb.Dataset(X, y), 1200, stratified=False, callbacks=stop)["valid l2-mean"]
        tried.append((curve[-1], len(curve), options))
    _, rounds, options = min(tried, key=lambda row: row[0])
    return lgb.train(options, lgb.Dataset(X, y), rounds).predict(X_test), None


def bart(X: Array, y: Array, X_test: Array) -> Prediction:
    """stochtree's defaults, with more draws."""
    model = BARTModel()
    model.sample(X, y, X_test=X_test, num_mcmc=500, general_params={"random_seed": 0, "num_threads": 1})
    draws = model.y_hat_test + np.sqrt(model.global_var_samples) * np.random.default_rng(0).standard_normal(
        model.y_hat_test.shape
    )
    return model.y_hat_test.mean(1), np.quantile(draws, [(1 - PROB) / 2, (1 + PROB) / 2], axis=1).T
