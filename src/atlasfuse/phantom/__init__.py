"""Synthetic scans with synthetic labels, for the demo and the tests."""

from atlasfuse.phantom.cohort import write_cohort
from atlasfuse.phantom.subject import make_phantom

__all__ = ["make_phantom", "write_cohort"]
