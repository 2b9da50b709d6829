"""Seeded signs of malarial retinopathy, painted onto real photographs with exact masks."""

from mrgpu.simulation.compose import add_blots, simulate
from mrgpu.simulation.scene import Scene, Simulation

__all__ = ["Scene", "Simulation", "add_blots", "simulate"]
