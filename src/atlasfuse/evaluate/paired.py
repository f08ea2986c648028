"""Paired tests that give NaN, not a warning or an error, where there is nothing to test."""

from math import nan
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

Tail = Literal["two-sided", "greater", "less"]
# Rounding in a subtraction must not make a difference, or break a tie.
_DECIMALS = 10


def t_test(differences: pd.Series, tail: Tail = "two-sided") -> float:
    """The p-value of the paired t-test. NaN unless the differences vary."""
    values = _known(differences)
    if len(np.unique(values)) < 2:
        return nan
    return float(stats.ttest_1samp(values, 0, alternative=tail).pvalue)


def wilcoxon_test(differences: pd.Series, tail: Tail = "two-sided") -> float:
    """The p-value of the signed-rank test, which drops zeros. NaN if nothing is left."""
    values = _known(differences)
    values = values[values != 0]
    if not values.size:
        return nan
    # SciPy's own choice for a few values with ties is a permutation test, which is slow.
    method = "exact" if len(values) <= 50 else "auto"
    return float(stats.wilcoxon(values, alternative=tail, method=method).pvalue)


def _known(differences: pd.Series) -> np.ndarray:
    return differences.dropna().to_numpy(float).round(_DECIMALS)
