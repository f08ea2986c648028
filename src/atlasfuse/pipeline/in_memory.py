"""The workflow's stages for one scan, without files: the same functions in the same order."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from atlasfuse.context import TISSUES
from atlasfuse.context.mixtures import TissueModel, fit_tissue
from atlasfuse.context.priors import organ_priors
from atlasfuse.context.samples import sample_context
from atlasfuse.core.geometry import Volume
from atlasfuse.core.organs import organ_numbers
from atlasfuse.core.posterior import Posterior
from atlasfuse.core.threads import map_in_threads
from atlasfuse.files.grids import straightened
from atlasfuse.fuse.per_organ import fuse_by_step
from atlasfuse.methods import Stage, bind, step_named
from atlasfuse.prepare.scans import prepare_image, prepare_labels
from atlasfuse.register.pair import Registration, Scan, most_alike, register_pair
from atlasfuse.register.warp import RegisteredAtlas, warp_atlases
from atlasfuse.settings import Settings


class AtlasSet:
    """Prepared atlases, and the models that they train when a method first asks."""

    def __init__(self, pairs: Sequence[tuple[Volume, Volume]], settings: Settings) -> None:
        """Each pair is a scan and its organ numbers."""
        self.settings = settings
        self.organ_count = len(settings["organs"])
        self.anchors = organ_numbers(settings["organs"], settings["lung_landmark_within"])
        self.members: list[tuple[Scan, Volume]] = []
        for image, numbers in pairs:
            scan = prepare_scan(image, settings)
            self.members.append((scan, prepare_labels(numbers, scan.image.grid)))

    @cached_property
    def tissue_models(self) -> dict[int, TissueModel]:
        samples = [
            sample_context(scan.image, labels, self.organ_count, self.anchors)
            for scan, labels in self.members
        ]
        classes = range(1, self.organ_count + len(TISSUES) + 1)
        return {number: fit_tissue(samples, number) for number in classes}

    def registered_to(self, target: Scan) -> list[RegisteredAtlas]:
        """A registration that fails is left out, with a warning."""

        def register(position: int) -> RegisteredAtlas | None:
            scan, labels = self.members[position]
            found = register_scans(target, scan, labels, self.settings)
            if not found.transform:
                warnings.warn(f"An atlas was left out: {found.failure}.", stacklevel=1)
                return None
            return RegisteredAtlas(
                str(position), found.transform, lambda: scan.image, lambda: labels
            )

        most = self.settings["registration"]["most_atlases"]
        chosen = most_alike(target, self.members.__getitem__, len(self.members), most)
        return [atlas for atlas in map_in_threads(register, chosen) if atlas]


def prepare_scan(scan: Volume, settings: Settings) -> Scan:
    image = prepare_image(straightened(scan), settings["spacing"], settings["window"])
    return Scan.of(image, settings["registration"]["levels"])


def register_scans(
    target: Scan, atlas: Scan, labels: Volume | None, settings: Settings
) -> Registration:
    engine = step_named(settings, "register", settings["registration"]["engine"])
    return register_pair(target, atlas, labels, bind(engine))


def run_method(last: Stage, scan: Volume, atlases: AtlasSet) -> Posterior:
    """Each kind of stage is one case here, as it is one rule and one script in the workflow."""
    settings = atlases.settings
    target = prepare_scan(scan, settings)
    registered = atlases.registered_to(target)
    warped = warp_atlases(target.image, registered, atlases.organ_count)
    result: Any = None
    for stage in last.chain:
        models = atlases.tissue_models if stage.step.get("uses_context") else {}
        match stage.kind:
            case "select" if models:
                priors = organ_priors(warped, registered, models, atlases.anchors)
                result = bind(stage.step)(warped, priors.organs)
            case "select":
                result = bind(stage.step)(warped)
            case "fuse":
                result = fuse_by_step(stage.step, warped, result and result.final)
            case "regularize":
                smoothed = organ_numbers(settings["organs"], settings["smooth"])
                result = bind(stage.step)(result, warped.target, models, smoothed)
            case _:
                raise ValueError(f"A {stage.kind} stage cannot run in memory.")
    return result
