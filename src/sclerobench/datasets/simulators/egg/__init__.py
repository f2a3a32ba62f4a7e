"""A seeded model of a pelagic fish egg at its first cleavage, its fate, and its photographs."""

from sclerobench.datasets.simulators.egg.life import Egg, simulate_egg
from sclerobench.datasets.simulators.egg.photograph import FOCUS_TYPES, Photograph, photograph

__all__ = ["FOCUS_TYPES", "Egg", "Photograph", "photograph", "simulate_egg"]
