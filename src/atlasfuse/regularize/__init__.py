"""Stage 6: smooth a posterior."""
