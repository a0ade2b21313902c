"""Tools for any learner: features, logistic regression and CRFs."""
