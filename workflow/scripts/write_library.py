from pathlib import Path

from atlasfuse.files.store import write_text
from atlasfuse.pipeline.job import start
from atlasfuse.pipeline.library import summarize_library, write_library

inputs, params, outputs = start(snakemake)
files = dict(zip(params.names, inputs.files, strict=True))
write_library(Path(outputs.manifest), params.description, files)
write_text(outputs.summary, summarize_library(params.description))
