"""Learned steps between fusion and the final label map."""

from collections.abc import Hashable, Sequence

PARTS = 3
"""The atlases that a corrector learns from are split into this many parts."""

FEWEST_ATLASES = 4
"""Unrelated atlases. With fewer, the learned steps are left out."""


def split_into_parts(groups: Sequence[Hashable]) -> list[int]:
    """Each atlas's part. Atlases of one group, such as one patient's scans, share theirs."""
    distinct = list(dict.fromkeys(groups))
    return [distinct.index(group) % PARTS for group in groups]
