"""Run a model over images and write growth tables."""
