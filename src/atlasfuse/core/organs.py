"""Between the label values in users' files and the organ numbers inside the pipeline."""

from collections.abc import Mapping, Sequence

import numpy as np

Organs = Mapping[str, Sequence[int]]
"""Each organ's label values, by name. Organs are numbered from 1 in this order."""


def organ_numbers(organs: Organs, names: Sequence[str]) -> list[int]:
    return [list(organs).index(name) + 1 for name in names]


def to_numbers(label_values: np.ndarray, organs: Organs) -> np.ndarray:
    """uint8 organ numbers. Values that no organ lists become background."""
    table = np.zeros(max(max(values) for values in organs.values()) + 2, np.uint8)
    for number, values in enumerate(organs.values(), start=1):
        table[list(values)] = number
    # Plane by plane, since `take` widens its indices to 64 bits.
    return np.stack([table.take(plane, mode="clip") for plane in label_values])


def to_label_values(numbers: np.ndarray, organs: Organs) -> np.ndarray:
    """Each organ as its first label value, in the smallest type that holds them."""
    table = np.array([0, *(values[0] for values in organs.values())])
    return table.astype(np.min_scalar_type(table.max()))[numbers]
