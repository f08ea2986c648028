"""The library's front door, for programs that have no use for the workflow."""

from pathlib import Path

from atlasfuse.core.geometry import Volume
from atlasfuse.errors import InputError
from atlasfuse.files.images import read_scan
from atlasfuse.files.sheet import Row
from atlasfuse.files.survey import survey
from atlasfuse.methods import bind, step_named
from atlasfuse.pipeline.inputs import preset_of
from atlasfuse.prepare.scans import prepare_image
from atlasfuse.register.pair import Scan, register_pair
from atlasfuse.settings import Settings


def register_files(fixed: Path, moving: Path, output: Path, settings: Settings) -> None:
    from atlasfuse.files.transforms import write_transform

    if output.suffix.lower() not in (".h5", ".hdf5"):
        raise InputError(f"{output} must end in .h5.")
    rows = [Row("fixed", fixed), Row("moving", moving)]
    found = survey(rows, preset_of(settings), None, 1)
    if problems := [problem for each in found for problem in each.image_problems]:
        raise InputError("\n".join(problems))
    engine = bind(step_named(settings, "register", settings["registration"]["engine"]))
    target, atlas = (_prepared(read_scan(path), settings) for path in (fixed, moving))
    registration = register_pair(target, atlas, None, engine)
    if not registration.transform:
        raise InputError(f"{moving} cannot be registered to {fixed}: {registration.failure}.")
    write_transform(output, registration.transform, target.image.grid)


def _prepared(scan: Volume, settings: Settings) -> Scan:
    image = prepare_image(scan, settings["spacing"], settings["window"])
    return Scan.of(image, settings["registration"]["levels"])
