# As undersegmentation.yaml, with all eight models of the background, and STAPLE.
# The poster has no mirrored atlases.
mirror: false
columns:
  - jlf
  - staple
  - weighted_vote
  - weighted_vote_multi
  - deconvolution
  - latent_dpgmm_global
  - latent_dpgmm_local
  - latent_gmm_global
  - latent_gmm_local
  - latent_dpmeans_global
  - latent_dpmeans_local
  - latent_kmeans_global
  - latent_kmeans_local
proposed: latent_dpmeans_global
