"""Stage 7: measure label maps and gather the cohort's tables."""
