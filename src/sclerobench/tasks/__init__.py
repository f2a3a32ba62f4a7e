"""One folder a task: its annotations, evaluators, folds, thresholds and figures."""
