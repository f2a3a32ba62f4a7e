"""Giving each image one class, or one age."""
