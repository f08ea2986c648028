import json
from pathlib import Path

from atlasfuse.evaluate.gather import gather_tables
from atlasfuse.pipeline.job import start

inputs, params, outputs = start(snakemake)
measurements = [json.loads(Path(file).read_bytes()) for file in (*inputs, *params.kept)]
gather_tables(measurements, params.methods, params.problems, Path(outputs.volumes).parent)
