"""The median takes no settings."""

model = dict()
