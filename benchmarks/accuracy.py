"""The headline figures of a finished `atlasfuse evaluate` folder, for each of its methods.

python benchmarks/accuracy.py STUDY [ORGAN ...]    # the organs get a mean of their own
"""

import sys
from pathlib import Path

from atlasfuse.evaluate.tables import read_table

tables, chosen = Path(sys.argv[1], "tables"), sys.argv[2:]
scores = read_table(tables / "metrics.tsv").merge(read_table(tables / "volumes.tsv"))
for method, rows in scores.groupby("method", sort=False):
    by_organ = rows.groupby("organ", sort=False)
    means = by_organ[["dsc", "over", "under"]].mean()
    print(f"{method}:", ", ".join(f"{name} {mean:.3f}" for name, mean in means.mean().items()))
    print(f"  worst subject {rows.groupby('subject')['dsc'].mean().min():.3f}")
    print("  " + ", ".join(f"{organ} {dice:.2f}" for organ, dice in means["dsc"].items()))
    if chosen:
        print(f"  chosen organs {means.loc[chosen, 'dsc'].mean():.3f}")
    if rows["confidence"].notna().any():
        ranks = by_organ[["confidence", "dsc"]].corr("spearman")["dsc"][:, "confidence"]
        error = (rows["confidence"] - rows["dsc"]).abs().mean()
        print(f"  confidence: Spearman within organs {ranks.mean():.2f}, mean error {error:.3f}")
        print("  " + ", ".join(f"{organ} {rank:.2f}" for organ, rank in ranks.items()))
