from pathlib import Path

from atlasfuse.files.grids import straightened
from atlasfuse.files.images import read_scan
from atlasfuse.files.store import save
from atlasfuse.pipeline.job import start
from atlasfuse.prepare.scans import prepare_image

_, params, outputs = start(snakemake)
scan = straightened(read_scan(Path(params.image)))
save(outputs[0], prepare_image(scan, params.spacing, params.window))
