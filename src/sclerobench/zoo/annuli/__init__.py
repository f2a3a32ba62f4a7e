"""Annulusnet: a small network that ages a fish from the spacings of its circuli."""
