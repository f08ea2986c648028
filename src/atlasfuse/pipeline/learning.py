"""The files of the learned steps: what the rules in refine.smk look up."""

from collections.abc import Callable
from typing import Any

from atlasfuse.methods import Stage, fingerprint
from atlasfuse.pipeline.cohort import Case, Training
from atlasfuse.pipeline.plan import Plan

# Raise it when the features change, so that stored models are trained again and not misread.
_FEATURES_VERSION = 1


class Learning:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        folds = {case.learning.key for case in plan.case_by_name.values()}
        self.threads = max(1, min(plan.cores // max(len(folds), 1), 8))

    def evidence_file(self, stage: Stage) -> str:
        return f"{self._plan.work}/{stage.name}/evidence/{{case}}.npz"

    def examples_file(self, stage: Stage) -> str:
        return f"{self._plan.work}/{stage.name}/examples/{{case}}.npz"

    def model_file(self, stage: Stage) -> str:
        plan = self._plan
        most_atlases = plan.settings["registration"]["most_atlases"]
        steps = [each.step for each in stage.chain]
        made_by = fingerprint([_FEATURES_VERSION, plan.registered_by, most_atlases, steps], 6)
        return f"{plan.work}/store/corrector-{made_by}/{{training}}.npz"

    def gather_inputs(self, stage: Stage, case: Case) -> dict[str, Any]:
        own = {} if case.part is None else {"own_labels": self._plan.labels(case.subject)}
        return {**self._plan.stage_inputs(stage, case), **own}

    def correct_inputs(self, stage: Stage, case: Case) -> dict[str, Any]:
        evidence = self.evidence_file(stage).format(case=case.key)
        return {"evidence": evidence, "corrector": self._model(stage, case.learning)}

    def per_case(self, inputs: Callable[[Stage, Case], Any], stage: Stage) -> Callable[..., Any]:
        return lambda wildcards: inputs(stage, self._plan.cases[wildcards.case])

    def per_member(self, pattern: str) -> Callable[..., list[str]]:
        return lambda wildcards: self._of_members(pattern, wildcards.training)

    def library_files(self) -> dict[str, str]:
        """By their names in the library."""
        plan = self._plan
        context, learning = plan.cohort.whole()
        files = [find(one) for one in plan.inputs.labelled for find in (plan.image, plan.labels)]
        files += plan.tissue_models(context)
        files += [self._model(stage, learning) for stage in self._library_stages()]
        return {plan.stored_name(file): file for file in files}

    def library_rehearsals(self) -> list[str]:
        """The last learned step's result for each atlas; none if nothing is learned."""
        stages, (_, learning) = self._library_stages(), self._plan.cohort.whole()
        return self._of_members(self._plan.stage_file(stages[-1]), learning.key) if stages else []

    def _library_stages(self) -> list[Stage]:
        plan = self._plan
        if not plan.cohort.whole()[1].is_enough:
            return []
        methods = [plan.methods[name] for name in plan.columns if name in plan.methods]
        return [stage for last in methods for stage in last.chain if stage.kind == "refine"]

    def _of_members(self, pattern: str, training: str) -> list[str]:
        return [pattern.format(case=case.key) for case in self._plan.training_cases[training]]

    def _model(self, stage: Stage, training: Training) -> str:
        return self._plan.stored(self.model_file(stage), training=training.key)
