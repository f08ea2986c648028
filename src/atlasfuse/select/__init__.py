"""Stage 4: choose the atlases for each organ."""
