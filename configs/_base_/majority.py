"""Counting the classes takes no settings."""

model = dict()
