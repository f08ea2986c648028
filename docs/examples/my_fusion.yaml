columns: [mv, mine]
proposed: mine
methods:
  mine: {fuse: by_correlation}
steps:
  fuse:
    by_correlation:
      function: my_fusion.py:fuse
      per_organ: true
      sharpness: 10.0
