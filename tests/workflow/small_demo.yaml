# For `make test-conda`, `make test-slurm` and `make lint`: every stage, on the fewest phantoms.
phantom: {count: 3, scale: 2.0}
spacing: 8.0
organs: {spleen: [1], liver: [6]}
registration: {levels: [2], batch: false}
columns: [clsimple_jlf_gc]
