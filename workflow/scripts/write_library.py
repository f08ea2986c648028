from pathlib import Path

from atlasfuse.files.store import load
from atlasfuse.pipeline.job import start
from atlasfuse.pipeline.library import write_library
from atlasfuse.refine.confidence import Rehearsal
from atlasfuse.report.training import write_training_report

inputs, params, outputs = start(snakemake)
files = dict(zip(params.names, inputs.files, strict=True))
write_library(Path(outputs.manifest), params.description, files)
rehearsed = zip(params.atlases, inputs.rehearsals, strict=False)
audits = {name: load(file, Rehearsal).audit for name, file in rehearsed}
write_training_report(Path(outputs.summary), params.atlases, audits, params.description["settings"])
