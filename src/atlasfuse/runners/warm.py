"""What a warm worker does for each kind of call, and what it remembers between calls."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from atlasfuse.core.anatomy import Anatomy
from atlasfuse.core.findings import Outcome
from atlasfuse.steps.evaluation import ThriftyEvaluator
from atlasfuse.steps.task import Keep, Task
from atlasfuse.store.library_order import LibraryOrder
from atlasfuse.store.overview import Overview
from atlasfuse.store.receipts import Due
from atlasfuse.store.results import Order
lazy from atlasfuse.report import training
lazy from atlasfuse.report.result import deliver_result
lazy from atlasfuse.report.summary import deliver_summary

# Of files that every scan reads. Small ones gain most, since opening them is most of their cost.
_MOST_REMEMBERED_BYTES = 100_000_000
_remembered: dict[str, Outcome[Any]] = {}
_remembered_bytes: dict[str, int] = {}


def compute(task: Task) -> None:
    with closing(_WarmEvaluator()) as evaluator:
        evaluator.outcome(task)
    for spent in task.jobs_before():
        if spent.step.keep is Keep.BRIEFLY:
            Path(str(spent.file)).unlink(missing_ok=True)


def deliver_scan(orders: Sequence[Order], anatomy: Anatomy) -> None:
    """All results of one scan. A method that fails does not cost the others theirs."""
    evaluator, errors = _WarmEvaluator(), []
    for order in orders:
        try:
            for task in order.tasks:
                evaluator.outcome(task)
            deliver_result(order, anatomy, order.due.file)
        except Exception as error:
            errors.append(error)
    evaluator.close()
    if errors:
        raise errors[0]


def deliver_report(overview: Overview, due: Due) -> None:
    deliver_summary(overview, due, due.file)


def deliver_library(order: LibraryOrder) -> None:
    training.deliver_library(order, order.due.file)


class _WarmEvaluator(ThriftyEvaluator):
    def outcome(self, task: Task) -> Outcome[Any]:
        if task.name in _remembered:
            return _remembered[task.name]
        outcome = super().outcome(task)
        if task.step.keep is Keep.LASTING and task.file and not task.inputs:
            size = Path(task.file).stat().st_size
            if size + sum(_remembered_bytes.values()) <= _MOST_REMEMBERED_BYTES:
                _remembered[task.name], _remembered_bytes[task.name] = outcome, size
        return outcome
