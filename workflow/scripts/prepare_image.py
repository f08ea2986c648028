from pathlib import Path

from atlasfuse.files.images import read_scan
from atlasfuse.files.store import save
from atlasfuse.pipeline.job import start
from atlasfuse.prepare.scans import prepare_image

_, params, outputs = start(snakemake)
save(outputs[0], prepare_image(read_scan(Path(params.image)), params.spacing, params.window))
