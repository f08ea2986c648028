"""Computing a task from its inputs, the same way in a job and in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from atlasfuse.core.findings import Finding, Outcome, distinct
from atlasfuse.formats.archive import load_outcome, save
from atlasfuse.steps.task import Keep, Step, Task, function_of, result_type


class Evaluator:
    """`known` holds results by their tasks' names, and goes before files and before computing."""

    def __init__(self, known: dict[str, Outcome[Any]] | None = None) -> None:
        self.known = known or {}

    def outcome(self, task: Task) -> Outcome[Any]:
        if task.name in self.known:
            return self.known[task.name]
        if task.file and Path(task.file).exists():
            return load_outcome(task.file, result_type(task.step))
        outcome = self._compute(task)
        if task.file:
            save(task.file, outcome.value, task.step.compress, outcome.findings)
        return outcome

    def value(self, task: Task) -> Any:
        return self.outcome(task).value

    def _compute(self, task: Task) -> Outcome[Any]:
        """A task has no result if a single input has none. In a list of inputs, that is a None."""
        lists = {n: _OnDemand(self, of) for n, of in task.inputs.items() if isinstance(of, list)}
        singles = {n: self.outcome(of) for n, of in task.inputs.items() if isinstance(of, Task)}
        values = {name: given.value for name, given in singles.items()}
        made = None
        if all(value is not None for value in values.values()):
            made = function_of(task.step)(**values, **lists, **task.arguments)
        outcome = made if isinstance(made, Outcome) else Outcome(made)
        findings = [
            *(finding for given in singles.values() for finding in given.findings),
            *(finding for given in lists.values() for finding in given.findings()),
        ]
        if task.step.is_training and task.step.keep is Keep.LASTING:
            # A note on how one atlas was fused says nothing of the scans that a model serves.
            findings = [finding for finding in findings if finding.is_problem]
        findings += outcome.findings
        if task.step.is_training:
            findings = [replace(finding, is_problem=False) for finding in findings]
        return Outcome(outcome.value, distinct(findings))


class ThriftyEvaluator(Evaluator):
    """Holds each step's latest result that has no file, since the next task often needs it too."""

    def __init__(self, known: dict[str, Outcome[Any]] | None = None) -> None:
        super().__init__(known)
        self._latest: dict[Step, tuple[str, Outcome[Any]]] = {}

    def outcome(self, task: Task) -> Outcome[Any]:
        if (latest := self._latest.get(task.step)) and latest[0] == task.name:
            return latest[1]
        outcome = super().outcome(task)
        # One without inputs is a user's file, which is large and which one task reads.
        if task.inputs and not task.file and task.step.keep in (Keep.NEVER, Keep.BRIEFLY):
            self._latest[task.step] = task.name, outcome
        return outcome

    def close(self) -> None:
        """Some results refer back to it, so a scan's arrays would outlast the next scans."""
        self._latest.clear()
        self.known = {}


class _OnDemand(Sequence[Any]):
    """Results that are read or computed at each access, so that few are in memory at once."""

    def __init__(self, evaluator: Evaluator, tasks: Sequence[Task]) -> None:
        self._evaluator, self._tasks = evaluator, tasks
        self._findings: dict[int, tuple[Finding, ...]] = {}

    def __len__(self) -> int:
        return len(self._tasks)

    def __getitem__(self, position: Any) -> Any:
        outcome = self._evaluator.outcome(self._tasks[position])
        self._findings[position] = outcome.findings
        return outcome.value

    def __iter__(self) -> Iterator[Any]:
        # The inherited one would take an IndexError inside a step for the end of the list.
        return (self[position] for position in range(len(self)))

    def findings(self) -> list[Finding]:
        """Of the results that were used, in an order that threads do not change."""
        return [finding for at in sorted(self._findings) for finding in self._findings[at]]
