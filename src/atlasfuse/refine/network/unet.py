"""A small U-Net that redraws one organ at a time. All organs share it, but for its biases."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from atlasfuse.refine.network import layers

Loss = Callable[[np.ndarray], np.ndarray]
"""From log-odds to the slope of the loss at each."""

INPUTS = 8
# Each convolution's level (how often the grid is halved) and its channels.
_LAYERS = ((0, 16), (1, 32), (2, 32), (2, 32), (2, 32), (1, 32), (1, 16), (0, 16))
_LEVELS = [level for level, _ in _LAYERS]
_WIDTHS = [width for _, width in _LAYERS]
_STRIDE = 2 ** max(_LEVELS)
# A large organ is taken in slabs, to bound the memory.
_SLAB_VOXELS, _HALO = 800_000, 8


@dataclass(frozen=True, eq=False)
class Network:
    """Per layer, `weights` and (organs + 1, channels) `biases`: row 0 is added to an organ's.

    `head` turns the last layer into log-odds; its last entry is their offset.
    """

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    head: np.ndarray

    @staticmethod
    def untrained(organ_count: int, random: np.random.Generator) -> "Network":
        weights = [
            random.normal(0, np.sqrt(2 / (27 * inputs)), (3, 3, 3, inputs, width)).astype("f4")
            for inputs, width in zip([INPUTS, *_WIDTHS[:-1]], _WIDTHS, strict=True)
        ]
        biases = [np.zeros((organ_count + 1, width), np.float32) for width in _WIDTHS]
        return Network(weights, biases, random.normal(0, 0.2, _WIDTHS[-1] + 1).astype("f4"))

    @property
    def parameters(self) -> list[np.ndarray]:
        return [*self.weights, *self.biases, self.head]

    def log_odds(self, inputs: np.ndarray, organ: int) -> np.ndarray:
        """For (z, y, x, INPUTS) float32 of any size."""
        shape = inputs.shape[:3]
        least = _STRIDE * layers.NARROWEST
        margins = [(0, max(least - size, -size % _STRIDE)) for size in shape]
        padded = np.pad(inputs, [*margins, (0, 0)], "edge")
        step = _STRIDE * max(_SLAB_VOXELS // (_STRIDE * padded[0, ..., 0].size), _HALO)
        slabs = []
        for start in range(0, len(padded), step):
            first = max(start - _HALO, 0)
            _, last = deque(self._forward(padded[first : start + step + _HALO], organ), 1).pop()
            slabs.append(self._decide(last)[start - first :][:step])
        return np.concatenate(slabs)[: shape[0], : shape[1], : shape[2]]

    def gradients(self, inputs: np.ndarray, organ: int, loss: Loss) -> list[np.ndarray]:
        """In the order of `parameters`, for a patch whose sides can be halved at every level."""
        sources, results = zip(*self._forward(inputs, organ), strict=True)
        slope = np.pad(loss(self._decide(results[-1])), 1)
        head = np.append(slope.ravel() @ results[-1].reshape(slope.size, -1), slope.sum())
        gradient = slope[..., None] * self.head[:-1]
        weights, biases, skipped = [], [], {}
        for layer, level in reversed(list(enumerate(_LEVELS))):
            biases.append(np.zeros_like(self.biases[layer]))
            biases[-1][[0, organ]] = layers.keep_active(gradient, results[layer])
            weights.append(layers.weight_gradient(gradient, sources[layer]))
            if layer == 0:
                break
            gradient = layers.source_gradient(gradient, self.weights[layer])
            if level < _LEVELS[layer - 1]:
                skipped[level], gradient = gradient, layers.halved(gradient, 1.0)
            elif level > _LEVELS[layer - 1]:
                gradient = layers.plus_doubled(skipped[level - 1], gradient, 1 / 8)
        return [*weights[::-1], *biases[::-1], head]

    def _forward(self, inputs: np.ndarray, organ: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """What each convolution reads, and what it gives."""
        values, before = np.pad(inputs, [(1, 1)] * 3 + [(0, 0)]), 0
        skipped = {}
        for level, weights, biases in zip(_LEVELS, self.weights, self.biases, strict=True):
            if level > before:
                skipped[before], values = values, layers.halved(values, 1 / 8)
            elif level < before:
                values = layers.plus_doubled(skipped.pop(level), values, 1.0)
            result = layers.convolve(values, weights, biases[0] + biases[organ], 0.0)
            yield values, result
            values, before = result, level

    def _decide(self, last: np.ndarray) -> np.ndarray:
        odds = last.reshape(-1, last.shape[3]) @ self.head[:-1] + self.head[-1]
        return odds.reshape(last.shape[:3])[1:-1, 1:-1, 1:-1]
