"""Seeded scenarios: generated networks, and random changes to any other."""

from tabench_synthetic.city import City
from tabench_synthetic.perturb import Perturb
from tabench_synthetic.regular import Grid, RingRadial

__all__ = ["City", "Grid", "Perturb", "RingRadial"]
