"""Reading and writing: users' images and sheets, and the pipeline's own intermediate files."""
