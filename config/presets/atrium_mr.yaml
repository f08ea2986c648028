# Contrast-enhanced heart MR of about 0.6 × 0.6 × 1.3 mm. Tried only on synthetic phantoms.
spacing: 1.0
organs:
  left_atrium: [1]
aliases:
  left_atrium: [atrium_left, atrium_l, la]
typical_ml: {left_atrium: 80}
smooth: [left_atrium]
registration: {levels: [8, 4, 2], batch: true}
