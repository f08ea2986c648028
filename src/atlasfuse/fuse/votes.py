"""Counting votes, where an atlas abstains on organs that it lacks and outside its scan."""

import numpy as np

from atlasfuse.core.atlases import NO_DATA, WarpedAtlases
from atlasfuse.core.boxes import label_boxes
from atlasfuse.core.geometry import box_shape
from atlasfuse.core.posterior import OrganMap, Posterior


def majority_vote(atlases: WarpedAtlases) -> Posterior:
    """Each organ's share of the atlases that can vote on it."""
    organs = {}
    for organ, box in label_boxes(atlases.labels).items():
        votes, voters = np.zeros((2, *box_shape(box)), np.uint16)
        for atlas in atlases.knowing(organ):
            has_data = atlases.images[atlas][box] != NO_DATA
            voters += has_data
            votes += has_data & (atlases.labels[atlas][box] == organ)
        organs[organ] = OrganMap(box, np.divide(votes, np.maximum(voters, 1), dtype=np.float32))
    return Posterior(atlases.grid, organs, joint=True)
