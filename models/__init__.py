"""What is estimated: priors, dictionaries, bases, PyMC models and estimators."""
