"""The distributions that a search samples its choices from, and moves toward the good ones."""

from collections.abc import Sequence
from random import Random
from statistics import fmean
from typing import TypeVar

Option = TypeVar("Option")

LEARNING_RATE = 0.05
_FIRST_SPREAD = 0.3
_MIN_SPREAD = 0.02


class Distributions:
    """Weights for each category and a Gaussian on 0..1 for each number, broad at first."""

    def __init__(self) -> None:
        self.weights: dict[str, list[float]] = {}
        self.gaussians: dict[str, tuple[float, float]] = {}

    def gaussian(self, name: str) -> tuple[float, float]:
        return self.gaussians.get(name, (0.5, _FIRST_SPREAD))

    def move_toward(self, draws: Sequence["Draw"]) -> None:
        """Shift the distribution of each choice that these draws made toward their values."""
        for name in {name for draw in draws for name in draw.categories}:
            picks = [draw.categories[name] for draw in draws if name in draw.categories]
            size = picks[0][1]
            shares = [picks.count((place, size)) / len(picks) for place in range(size)]
            self.weights[name] = list(
                map(_moved, self.weights.get(name, [1 / size] * size), shares)
            )
        for name in {name for draw in draws for name in draw.numbers}:
            values = [draw.numbers[name] for draw in draws if name in draw.numbers]
            mean, spread = self.gaussian(name)
            distance = fmean((value - mean) ** 2 for value in values) ** 0.5
            self.gaussians[name] = (
                _moved(mean, fmean(values)),
                max(_moved(spread, distance), _MIN_SPREAD),
            )


def _moved(old: float, target: float) -> float:
    return old + LEARNING_RATE * (target - old)


class Draw:
    """Samples the choices of one configuration, and remembers them."""

    def __init__(self, distributions: Distributions, random: Random) -> None:
        self._distributions, self._random = distributions, random
        self.categories: dict[str, tuple[int, int]] = {}
        self.numbers: dict[str, float] = {}

    def category(self, name: str, options: Sequence[Option]) -> Option:
        weights = self._distributions.weights.get(name)
        (place,) = self._random.choices(range(len(options)), weights)
        self.categories[name] = place, len(options)
        return options[place]

    def flag(self, name: str) -> bool:
        return self.category(name, (False, True))

    def fraction(self, name: str) -> float:
        value = self._random.gauss(*self._distributions.gaussian(name))
        self.numbers[name] = min(max(value, 0.0), 1.0)
        return self.numbers[name]

    def count(self, name: str, most: int) -> int:
        """A whole number from 1 to `most`. Small ones are likelier, since they differ more."""
        return min(int((most + 1) ** self.fraction(name)), most)
