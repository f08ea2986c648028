"""The data types and array helpers that every stage shares."""
