"""Stage 3: Xu's tissue models, and the prior that they give for each organ."""
