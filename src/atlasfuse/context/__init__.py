"""Stage 3: Xu's tissue models, and the prior that they give for each organ."""

TISSUES = ("fat", "muscle", "other")
"""The classes outside the organs, numbered on from the last organ."""
