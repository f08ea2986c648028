"""The workflow's tasks for one scan at a time, without files."""

import warnings
from collections.abc import Sequence
from typing import Any

from atlasfuse.core.findings import Outcome
from atlasfuse.core.geometry import Volume
from atlasfuse.errors import InputError
from atlasfuse.methods import Stage
from atlasfuse.plan.cohort import Cohort
from atlasfuse.plan.graph import Chain, Graph
from atlasfuse.plan.subject import Subject
from atlasfuse.steps.evaluation import ThriftyEvaluator
from atlasfuse.steps.label import label
from atlasfuse.steps.task import Keep, Task

_TRAINING_NOTE = (
    "The library has no models for this version and these settings, so they are trained again from "
    "its atlases."
)


class AtlasesInMemory:
    """What serves every scan, such as a trained model, is computed on first use and kept."""

    def __init__(self, graph: Graph, subjects: Sequence[Subject] = ()) -> None:
        """`subjects` are those whose files the graph has from a library."""
        self._graph, self._subjects = graph, list(subjects)
        self._lasting: dict[str, Outcome[Any]] = {}

    def add(self, subject: Subject, scan: Volume, numbers: Volume) -> None:
        """Only the prepared atlas is kept."""
        tasks = self._graph.atlas(subject)
        memory = Memory(
            {tasks.native.name: Outcome(scan), tasks.native_labels.name: Outcome(numbers)}
        )
        self._lasting |= {task.name: memory.outcome(task) for task in (tasks.image, tasks.labels)}
        self._subjects.append(subject)

    def segment(self, last: Stage, scan: Volume) -> Volume:
        """Part numbers. What the workflow would report is a warning."""
        chain = Chain(self._graph, Cohort(self._subjects).stranger())
        memory = Memory({**self._lasting, chain.scan.native.name: Outcome(scan)})
        if self._graph.bench.stored and self._lacks_models(chain.result(last)):
            warnings.warn(_TRAINING_NOTE, stacklevel=4)
        outcome = memory.outcome(chain.result(last))
        # Without a library or a learned step, a scale would cost many times the segmentation.
        is_judged = any(task.file for task in chain.scale) or any(
            stage.kind == "refine" for stage in last.chain
        )
        evidence = [chain.inspection, *chain.scale] if is_judged and chain.scale else []
        judged_by = [memory.value(task) for task in evidence]
        self._lasting |= {name: memory.known[name] for name in memory.lasting - chain.scan.names}
        memory.close()
        if outcome.value is None:
            raise InputError("\n".join(finding.text for finding in outcome.findings))
        for finding in outcome.findings:
            warnings.warn(finding.text, stacklevel=4)
        labelled = label(outcome.value, scan.grid, self._graph.anatomy, *judged_by)
        if judged_by and (judgement := labelled.judgement).verdict != "ok":
            warnings.warn(f"The verdict is {judgement.verdict}. {judgement.reason}", stacklevel=4)
        return labelled.numbers

    def _lacks_models(self, result: Task) -> bool:
        return any(not (task.file or task.name in self._lasting) for task in result.models())


class Memory(ThriftyEvaluator):
    """Holds what the workflow would save."""

    def __init__(self, known: dict[str, Outcome[Any]]) -> None:
        super().__init__(known)
        self.lasting: set[str] = set()

    def outcome(self, task: Task) -> Outcome[Any]:
        outcome = super().outcome(task)
        if task.step.keep not in (Keep.NEVER, Keep.BRIEFLY):
            self.known[task.name] = outcome
        if task.step.keep is Keep.LASTING:
            self.lasting.add(task.name)
        return outcome
