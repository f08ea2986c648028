# Wachinger and Golland: the bias of weighted voting, and its corrections. Give the cohort's preset:
#   atlasfuse evaluate SHEET -o DIR --preset parotid_ct --config config/studies/undersegmentation.yaml
# The poster has no mirrored atlases.
mirror: false
columns: [jlf, weighted_vote, weighted_vote_multi, deconvolution, latent]
proposed: latent
