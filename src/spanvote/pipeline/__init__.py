"""From options and inputs to a dataset, a fitted model and merged documents."""
