# Skull-stripped T1, with Neuromorphometrics' label values (MICCAI 2012 multi-atlas challenge).
# The nine structures of Wachinger and Golland, each of both sides.
spacing: 1.0
organs:
  white_matter: [44, 45]
  # All parcels of the cerebral cortex.
  gray_matter: [
    100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115, 116, 117,
    118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135,
    136, 137, 138, 139, 140, 141, 142, 143, 144, 145, 146, 147, 148, 149, 150, 151, 152, 153,
    154, 155, 156, 157, 158, 159, 160, 161, 162, 163, 164, 165, 166, 167, 168, 169, 170, 171,
    172, 173, 174, 175, 176, 177, 178, 179, 180, 181, 182, 183, 184, 185, 186, 187, 188, 189,
    190, 191, 192, 193, 194, 195, 196, 197, 198, 199, 200, 201, 202, 203, 204, 205, 206, 207]
  hippocampus: [47, 48]
  caudate: [36, 37]
  putamen: [57, 58]
  pallidum: [55, 56]
  amygdala: [31, 32]
  accumbens: [23, 30]
  ventricles: [51, 52]
typical_ml:
  white_matter: 470
  gray_matter: 620
  hippocampus: 7.4
  caudate: 7.4
  putamen: 9.7
  pallidum: 3.2
  amygdala: 2.0
  accumbens: 1.1
  ventricles: 14
# A graph cut would shorten the folds of the white and gray matter.
smooth: [caudate, putamen, pallidum]
registration: {levels: [8, 4, 2], batch: true}
