"""What the residuals say about the noise, and the estimator's choice of a model for it."""
