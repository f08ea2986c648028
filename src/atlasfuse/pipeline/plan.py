"""Every file of a run, and which others it is made from: what the rules look up."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from atlasfuse.context import TISSUES
from atlasfuse.core.organs import organ_numbers
from atlasfuse.errors import InputError
from atlasfuse.methods import Stage, build_methods, fingerprint, step_named
from atlasfuse.pipeline.cohort import Case, Cohort, Subject, Training
from atlasfuse.pipeline.inputs import read_inputs, read_settings
from atlasfuse.refine import FEWEST_ATLASES
from atlasfuse.settings import require_known

# Each column is a goal of the Snakefile, beside these and the rules.
_GOALS = ("all", "results", "library", "simulation")
_RULE_VERBS = (
    "gather_",
    "train_",
    "select_",
    "fuse_",
    "refine_",
    "regularize_",
    "register_",
    "write_",
    "export_",
)


class Plan:
    """Files under `store/` are named by all they depend on, so a library can stand in for them.

    Attributes that end in `_file` are patterns for rules' outputs.
    """

    def __init__(self, config: Mapping[str, Any], goals: Collection[str], cores: int) -> None:
        """`goals` are the rules named on the command line: methods, or `library`."""
        self.settings, library = read_settings(config)
        settings = self.settings
        self.methods = build_methods(settings)
        self.stages = list({each: None for last in self.methods.values() for each in last.chain})
        self.engine = step_named(settings, "register", settings["registration"]["engine"])
        self.cores = cores
        self.warnings: list[str] = []
        self.is_training = "library" in goals
        self.is_scored = not (settings["scans"] or self.is_training)
        self.columns = self._columns(goals)
        self.inputs = read_inputs(settings, library, cores)

        targets = [] if self.is_training else self.inputs.targets
        self.cohort = Cohort(self.inputs.labelled, targets)
        self.case_by_name = {target.name: self.cohort.case_of(target) for target in targets}
        self._skip_unsupported_targets()
        self.scans = {subject.scan: subject for subject in (*self.inputs.labelled, *targets)}
        self.atlases = {subject.atlas: subject for subject in self.inputs.labelled}
        pairs = {(case.context.key, case.learning.key): case for case in self.case_by_name.values()}
        sets = [self.cohort.whole(), *((case.context, case.learning) for case in pairs.values())]
        self.trainings = {training.key: training for pair in sets for training in pair}
        self.training_cases = {
            learning.key: self.cohort.training_cases(context, learning)
            for context, learning in sets
        }
        rehearsals = (case for cases in self.training_cases.values() for case in cases)
        self.cases = {case.key: case for case in (*rehearsals, *self.case_by_name.values())}
        # Few scans share out the cores; many scans take one each.
        self.threads = max(1, min(cores // max(len(targets) or len(self.atlases), 1), 8))
        self.anchors = organ_numbers(settings["organs"], settings["lung_landmark_within"])
        self.smoothed = organ_numbers(settings["organs"], settings["smooth"])
        self._note_too_few_atlases()
        self._name_files()

    def _columns(self, goals: Collection[str]) -> list[str]:
        settings = self.settings
        known = [*self.methods, *settings["external"]]
        if both := set(self.methods) & set(settings["external"]):
            raise InputError(f"{both.pop()!r} names both a method and an external column.")
        for name in known:
            if name in _GOALS or name.startswith(_RULE_VERBS):
                raise InputError(f"{name!r} cannot name a column: it is, or looks like, a rule.")
        usual = settings["columns" if self.is_scored else "method"]
        for name in (*usual, settings["proposed"]):
            require_known("method", name, known)
        named = [name for name in known if name in goals]
        return named or list(dict.fromkeys([*usual, *settings["external"]]))

    def _skip_unsupported_targets(self) -> None:
        for name, case in list(self.case_by_name.items()):
            if not case.atlases or not case.context.members:
                del self.case_by_name[name]
                self.inputs.skipped[name] = (
                    f"{case.subject.image} has no atlas or context subject "
                    "but its own scan or its own patient's."
                )
        if not self.case_by_name and not self.is_training:
            reasons = self.inputs.skipped.values() or ["There is no target to segment."]
            raise InputError("\n".join(reasons))

    def _note_too_few_atlases(self) -> None:
        sets = [case.learning for case in self.case_by_name.values()] or [self.cohort.whole()[1]]
        fewest = min(len(set(learning.groups)) for learning in sets)
        for name in self.columns:
            chain = self.methods[name].chain if name in self.methods else []
            if fewest < FEWEST_ATLASES and any(stage.kind == "refine" for stage in chain):
                self.warnings.append(
                    f"{name} needs {FEWEST_ATLASES} unrelated atlases to learn from, and has as "
                    f"few as {fewest}. With too few, it fuses without its learned steps."
                )

    def leave_out(self, failures: Mapping[str, str]) -> bool:
        """Skip the targets of failed jobs, given as log: message, if the rest can then finish."""
        owners = {log: self._target_of_job(log) for log in failures}
        names = set(owners.values())
        if not names or not names < set(self.case_by_name):
            return False
        for log, name in owners.items():
            self.inputs.skipped[name] = f"{name} is left out. {failures[log]}"
            self.case_by_name.pop(name, None)
        return True

    def _target_of_job(self, log: str) -> str:
        """Empty for a job that serves several targets, and for a cluster's own log."""
        job = Path(log.removeprefix(self.path("logs")).removesuffix(".log")).parts[2:] or ("",)
        for name, case in self.case_by_name.items():
            if job[0] in (case.subject.scan, case.key) or (
                job[0] in self.methods and job[1:] == (name,)
            ):
                return name
        return ""

    def _name_files(self) -> None:
        self.output = Path(self.settings["output"])
        self.work = self.output / "work"
        levels = self.settings["registration"]["levels"]
        self.registered_by = fingerprint([self.engine, levels], 6)
        context = f"store/context-{fingerprint(self.anchors, 6)}"
        self.image_file = f"{self.work}/store/images/{{scan}}.npz"
        self.labels_file = f"{self.work}/store/labels/{{atlas}}.npz"
        self.tissue_file = f"{self.work}/{context}/{{training}}/{{tissue}}.npz"
        self.descriptors_file = f"{self.work}/descriptors/{{scan}}.npz"
        transforms = f"{self.work}/transforms/{self.registered_by}"
        self.transform_file = f"{transforms}/{{scan}}/{{atlas}}.npz"
        self.batch_file = f"{transforms}/{{case}}.json"
        self.samples_file = f"{self.work}/context_samples/{{atlas}}.npz"
        self.priors_file = f"{self.work}/priors/{{case}}.npz"

    def path(self, name: str) -> str:
        """In the output folder, without the `./` that Snakemake warns of."""
        return str(self.output / name)

    def stage_file(self, stage: Stage) -> str:
        return f"{self.work}/{stage.name}/{{case}}.npz"

    def stages_of(self, kind: str) -> list[Stage]:
        return [stage for stage in self.stages if stage.kind == kind]

    def log(self, rule: str, job: str) -> str:
        return self.path(f"logs/{rule}/{job}.log")

    def benchmark(self, rule: str, job: str) -> str:
        return self.path(f"logs/{rule}/{job}.tsv")

    def stored(self, pattern: str, **wildcards: Any) -> str:
        """The library's copy of a file if it has one, or else the one that a rule makes."""
        file, library = pattern.format(**wildcards), self.inputs.library
        name = self.stored_name(file)
        return str(library.folder / name) if library and name in library.files else file

    def stored_name(self, file: str) -> str:
        return file.removeprefix(f"{self.work}/")

    def image(self, subject: Subject) -> str:
        return self.stored(self.image_file, scan=subject.scan)

    def labels(self, subject: Subject) -> str:
        return self.stored(self.labels_file, atlas=subject.atlas)

    def descriptors(self, subject: Subject) -> str:
        return self.descriptors_file.format(scan=subject.scan)

    def tissue_models(self, training: Training) -> list[str]:
        classes = range(1, len(self.settings["organs"]) + len(TISSUES) + 1)
        return [self.stored(self.tissue_file, training=training.key, tissue=n) for n in classes]

    def is_batched(self, case: Case) -> bool:
        registration = self.settings["registration"]
        return registration["batch"] or len(case.atlases) > registration["most_atlases"]

    def pair_inputs(self, target: Subject, atlases: Collection[Subject]) -> dict[str, Any]:
        return {
            "target": self.image(target),
            "target_descriptors": self.descriptors(target),
            "images": [self.image(atlas) for atlas in atlases],
            "descriptors": [self.descriptors(atlas) for atlas in atlases],
            "labels": [self.labels(atlas) for atlas in atlases],
        }

    def transforms(self, case: Case) -> list[str]:
        scan = case.subject.scan
        return [self.transform_file.format(scan=scan, atlas=atlas.atlas) for atlas in case.atlases]

    def registered(self, case: Case) -> dict[str, Any]:
        """The inputs that `reading.registered_atlases` reads."""
        batch = [self.batch_file.format(case=case.key)]
        return {
            "target": self.image(case.subject),
            "images": [self.image(atlas) for atlas in case.atlases],
            "labels": [self.labels(atlas) for atlas in case.atlases],
            "registrations": batch if self.is_batched(case) else self.transforms(case),
        }

    def result_of(self, stage: Stage, case: Case) -> str:
        """With too few atlases to learn from, a learned stage passes on what came before it."""
        while stage.kind == "refine" and stage.previous and not case.learning.is_enough:
            stage = stage.previous
        return self.stage_file(stage).format(case=case.key)

    def stage_inputs(self, stage: Stage, case: Case) -> dict[str, Any]:
        inputs = self.registered(case)
        if stage.previous:
            inputs["previous"] = self.result_of(stage.previous, case)
        if stage.step.get("uses_context") and stage.kind == "select":
            inputs["priors"] = self.priors_file.format(case=case.key)
        elif stage.step.get("uses_context"):
            inputs["models"] = self.tissue_models(case.context)
        return inputs
