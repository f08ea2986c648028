"""Stage 2: align an atlas with a target."""
