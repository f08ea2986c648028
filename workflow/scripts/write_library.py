from pathlib import Path

from atlasfuse.pipeline.job import start
from atlasfuse.pipeline.library import write_library

inputs, params, outputs = start(snakemake)
files = dict(zip(params.names, inputs.files, strict=True))
write_library(Path(outputs.manifest), params.description, files)
Path(outputs.summary).write_text("")
