"""All the tables that compare methods."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from atlasfuse.evaluate import accuracy, effects
from atlasfuse.evaluate.costs import per_method, per_stage
from atlasfuse.evaluate.scores import without_variants
from atlasfuse.evaluate.typeset import write_table


def write_comparison_tables(
    metrics: pd.DataFrame,
    costs: pd.DataFrame,
    folder: Path,
    proposed: str | None,
    smoothed: Collection[str] = (),
) -> list[Path]:
    """Write each table that the methods at hand allow, in three formats; return the TSV files."""
    compared, spent = without_variants(metrics, proposed), without_variants(costs, proposed)
    tables = {
        "summary": accuracy.summary(compared),
        "table1_dsc": accuracy.organs_by_methods(compared, "dsc"),
        "table2_msd": accuracy.organs_by_methods(compared, "msd"),
        "table3_proposed": accuracy.one_method(compared, proposed),
        "best_method_tests": accuracy.best_method_tests(compared),
        "missed_organs": accuracy.missed_organs(compared),
        "improvement": effects.improvement(compared, proposed),
        "graph_cut": effects.graph_cut(compared, smoothed),
        "over_under": effects.over_under(compared),
        "sensitivity": effects.sensitivity(metrics, proposed),
        "costs": per_method(spent),
        "costs_by_stage": per_stage(spent),
    }
    return [path for name, rows in tables.items() if (path := write_table(folder, name, rows))]
