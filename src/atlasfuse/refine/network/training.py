"""Training the network on the atlases."""

from collections.abc import Sequence

import numpy as np

from atlasfuse.core.posterior import sigmoid
from atlasfuse.core.threads import map_in_threads
from atlasfuse.refine.network.patches import Block, draw_patch
from atlasfuse.refine.network.unet import Network

_BATCH = 4
_MUON_RATE, _ADAM_RATE, _DECAY = 0.008, 0.002, 0.05


def train_network(blocks: Sequence[tuple[int, Block]], patches: int) -> Network:
    """From pairs of an organ and a block. The result does not depend on the number of threads."""
    network = Network.untrained(max(organ for organ, _ in blocks), np.random.default_rng(0))

    def gradients(number: int) -> list[np.ndarray]:
        random = np.random.default_rng(number)
        organ, block = blocks[int(random.integers(len(blocks)))]
        inputs, truth = draw_patch(block, random)
        # As for Dice, a voxel of a small organ counts for more.
        weights = (truth >= 0) / np.sqrt(600 + truth.clip(0).sum())
        return network.gradients(inputs, organ, lambda odds: weights * (sigmoid(odds) - truth))

    means = [np.zeros_like(values) for values in network.parameters]
    squares = [np.zeros_like(values) for values in network.parameters]
    steps = patches // _BATCH
    for step in range(steps):
        batch = map_in_threads(gradients, range(step * _BATCH, (step + 1) * _BATCH))
        pace = min((step + 1) / 20, 1, 1.25 * (1 - step / steps))
        for values, mean, square, *slopes in zip(
            network.parameters, means, squares, *batch, strict=True
        ):
            slope = sum(slopes)
            mean += 0.1 * (slope - mean)
            if values.ndim > 2:
                values *= 1 - pace * _MUON_RATE * _DECAY
                values -= pace * _MUON_RATE * _orthogonalized(0.9 * mean + 0.1 * slope)
            else:
                square += max(0.01, 1 / (step + 1)) * (slope**2 - square)
                values -= pace * _ADAM_RATE * mean / (np.sqrt(square) + 1e-8)
    return network


def _orthogonalized(step: np.ndarray) -> np.ndarray:
    """With all singular values near 1 (Muon, Jordan et al. 2024), by Newton-Schulz iteration."""
    rows = step.reshape(-1, step.shape[-1]).T
    rows = rows / (np.linalg.norm(rows) + 1e-12)
    for _ in range(5):
        gram = rows @ rows.T
        rows = 3.4445 * rows + (2.0315 * gram @ gram - 4.775 * gram) @ rows
    return rows.T.reshape(step.shape)
