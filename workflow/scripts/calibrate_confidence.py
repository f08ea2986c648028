from atlasfuse.files.store import load, save
from atlasfuse.pipeline.job import start
from atlasfuse.refine.confidence import Rehearsal, calibrate

inputs, _, outputs = start(snakemake)
save(outputs[0], calibrate([load(file, Rehearsal) for file in inputs]))
