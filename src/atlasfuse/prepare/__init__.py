"""Stage 1: bring a scan and its labels to the working grid."""
