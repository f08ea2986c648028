"""The network itself. Its cost per pixel grows with the organs nearby, not with all organs."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from atlasfuse.refine.network.device import device
from atlasfuse.refine.network.plan import NetworkPlan

# The log odds that a certain prior adds, before the network has learned where to trust it.
_FIRST_TRUST = 6


class UNet(nn.Module):
    def __init__(self, plan: NetworkPlan) -> None:
        super().__init__()
        widths, classes = plan.widths, plan.organ_count + 1
        self.stem = nn.Conv2d(len(plan.offsets) * plan.channels, widths[0], 3, padding=1)
        self.prior_vectors = nn.Parameter(0.5 * torch.randn(classes, widths[0]))
        self.down = nn.ModuleList(_conv(a, b, stride=2) for a, b in pairwise(widths))
        self.encode = nn.ModuleList(_Residual(width) for width in widths[1:])
        self.up = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.decode = nn.ModuleList(_conv(width, width) for width in widths[:-1])
        self.organ_vectors = nn.Parameter(0.02 * torch.randn(classes, widths[0]))
        self.organ_biases = nn.Parameter(torch.where(torch.arange(classes) > 0, -4.0, 0.0))
        self.trust = nn.Parameter(torch.zeros(1, widths[0]))

    def forward(self, images: Tensor, priors: Tensor, candidates: Tensor) -> Tensor:
        """Logits shaped like `priors`. The arguments are as in `Patches`."""
        count, height, width, _ = images.shape
        features = self.stem(images.permute(0, 3, 1, 2))
        priors = priors.to(features.dtype)
        embedded = priors.mT @ functional.embedding(candidates, self.prior_vectors)
        embedded = embedded.view(count, height, width, -1).permute(0, 3, 1, 2)
        features = (features + embedded).relu_()
        skips = []
        for down, encode in zip(self.down, self.encode, strict=True):
            skips.append(features)
            features = encode(down(features).relu_())
        for up, decode, skip in zip(self.up[::-1], self.decode[::-1], skips[::-1], strict=True):
            features = decode(skip + functional.interpolate(up(features), scale_factor=2)).relu_()
        # Pixels stay ahead of channels, or the gradients would be reordered on their way back.
        pixels = features.permute(0, 2, 3, 1).flatten(1, 2)
        organs = functional.embedding(candidates, self.organ_vectors)
        biases = functional.embedding(candidates, self.organ_biases[:, None])
        logits = torch.baddbmm(biases, organs, pixels.mT)
        return logits.addcmul_(priors, _FIRST_TRUST + (pixels @ self.trust.T).mT)


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = _conv(width, width, gain=0.5)

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.conv(features)).relu_()


def _conv(inputs: int, outputs: int, stride: int = 1, gain: float = 1) -> nn.Conv2d:
    conv = nn.Conv2d(inputs, outputs, 3, stride, padding=1)
    nn.init.normal_(conv.weight, std=gain * (2 / (9 * inputs)) ** 0.5)
    return conv


def build(plan: NetworkPlan, weights: Mapping[str, np.ndarray] | None = None) -> UNet:
    """On the device. Without weights, it is untrained, and the same every time."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        model = UNet(plan)
    if weights:
        model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return model.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def to_arrays(tensors: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}
