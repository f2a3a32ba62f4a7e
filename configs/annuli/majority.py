"""A discriminant analysis with no variables gives the commonest age."""

variables = []
