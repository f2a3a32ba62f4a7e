"""Seeded simulators, so that every benchmark runs with no download."""
