"""How every script of the workflow starts."""

import os
import sys
from pathlib import Path
from typing import Any

from atlasfuse.core.threads import limit_threads


def start(snakemake: Any) -> tuple[Any, Any, Any]:
    """Keep to the job's threads and print to its log. Returns its input, params and output."""
    limit_threads(snakemake.threads)
    with Path(snakemake.log[0]).open("w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    return snakemake.input, snakemake.params, snakemake.output
