"""Learned steps between fusion and the final label map."""
