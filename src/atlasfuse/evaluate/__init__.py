"""Stage 7: measure label maps and gather the cohort's tables."""

METRICS = ("dsc", "msd", "hd", "hd95", "over", "under", "surface_dice")
