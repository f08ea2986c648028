"""Multi-atlas segmentation of CT and MR on a CPU."""
