"""A seeded model of a whole salmon scale, which can be photographed whole or along a transect."""

from sclerobench.datasets.simulators.scale.growth import tagged_growth
from sclerobench.datasets.simulators.scale.photograph import SimulatedScale, simulate_scale

__all__ = ["SimulatedScale", "simulate_scale", "tagged_growth"]
