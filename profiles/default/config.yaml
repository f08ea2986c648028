# Snakemake reads this by itself, since it lies beside the Snakefile.

# Our own lock ends with its process, so a killed run needs no unlocking.
nolock: true
rerun-incomplete: true
keep-going: true
# The default scheduler solves a linear program for every few jobs.
scheduler: greedy
# Or each round weighs all of a large study's thousands of ready registrations.
scheduler-subsample: 64
# Not `code`: it goes by the scripts' dates, so each new install would redo everything.
rerun-triggers: [mtime, params, input]
