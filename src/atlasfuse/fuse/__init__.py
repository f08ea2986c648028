"""Stage 5: turn warped atlases into a posterior."""
