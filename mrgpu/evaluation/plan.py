"""The choices of an evaluation. Imports nothing heavy, so that the command line starts at once."""

from dataclasses import dataclass

DESIGNS = ("crossover", "patient", "k-fold", "camera")
FOLDS = 5


@dataclass(frozen=True)
class Plan:
    """`design` only labels the output. `neighbors` are the values of k to sweep, and `simulations`
    the number of simulated photographs to make of each healthy eye."""

    design: str = "fixed model"
    prevalence: float = 0.46
    specificity: float = 0.95
    sensitivity: float = 0.9
    neighbors: tuple[int, ...] = (15, 61, 181, 361)
    simulations: int = 0
    seed: int = 0
    device: str = "auto"
    threads: int | None = None
