"""What the Snakefile needs: settings, the cohort's plan and the paths of files."""
