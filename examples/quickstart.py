"""Find what predicts the progress of diabetes, among 10 real covariates and 990 columns of noise.

The data, which scikit-learn ships, are from Efron, Hastie, Johnstone & Tibshirani (2004), "Least Angle Regression".
"""

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LassoCV
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pacbayes import diagnostics
from pacbayes.models import SparseAdditiveRegressor

patients, progress = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(patients), 990))).add_prefix("noise")
X, X_test, y, y_test = train_test_split(patients.join(noise), progress, random_state=0)
print(f"Fitting {X.shape[0]} rows and {X.shape[1]:,} columns.")

fit = SparseAdditiveRegressor(random_state=0).fit(X, y)
print("\nThe most probable covariates:", diagnostics.inclusion(fit).nlargest(8, "probability").round(3), sep="\n")
print(f"\nSelected: {', '.join(diagnostics.median_model(fit))}")
print(f"\n{diagnostics.check(fit)}")

lasso = make_pipeline(StandardScaler(), LassoCV(eps=0.02)).fit(X, y)
print(f"\nOn {len(X_test)} held-out patients:")
for name, model, kept in [("pacbayes", fit, fit.inclusion_ >= 0.5), ("lasso", lasso, lasso[-1].coef_ != 0)]:
    error, wrong = root_mean_squared_error(y_test, model.predict(X_test)), kept[patients.shape[1] :].sum()
    print(f"  {name:8}  root mean squared error {error:.1f}, with {kept.sum()} columns selected, {wrong} of them noise")
lower, upper = fit.predict_interval(X_test, prob=0.9).T
print(f"  The 90% intervals cover {y_test.between(lower, upper).mean():.0%}.")
