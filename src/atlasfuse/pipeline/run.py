"""How the Snakefile gets its plan, whoever started it: the user, our command, or a cluster."""

import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from atlasfuse.pipeline import folder
from atlasfuse.pipeline.plan import Plan
from atlasfuse.pipeline.results import Results

# A cluster job parses the Snakefile again, and is told neither the run's goals nor its cores.
_FOR_JOBS = "ATLASFUSE_RUN"
_handed_over: list[tuple[Plan, Results]] = []


def plan_workflow(workflow: Any, config: Mapping[str, Any]) -> tuple[Plan, Results]:
    if _handed_over:
        return _handed_over[0]
    if not workflow.is_main_process:
        return _planned(config, *json.loads(os.environ.get(_FOR_JOBS, "[[], 1]")))
    # The goals of a workflow that uses ours as a module are its own rules.
    has_goals = workflow.dag_settings and not workflow.modifier.is_module
    goals = workflow.dag_settings.targets if has_goals else ()
    writes = bool(workflow.execution_settings) and not workflow.dryrun
    return begin(config, goals, workflow.resource_settings.cores or 1, writes)


def begin(
    config: Mapping[str, Any], goals: Collection[str], cores: int, writes: bool
) -> tuple[Plan, Results]:
    """Check the inputs and plan. A run that `writes` also takes its folder and clears it up."""
    if writes:
        folder.lock(Path(str(config.get("output", "results"))))
    plan, results = _planned(config, goals, cores)
    os.environ[_FOR_JOBS] = json.dumps([sorted(map(str, goals)), cores])
    if writes:
        folder.remove_partial_files(plan.output)
        for file in results.outdated_files():
            file.unlink(missing_ok=True)
    return plan, results


@contextmanager
def handed_over(plan: Plan, results: Results) -> Iterator[None]:
    """A Snakefile that this process parses meanwhile takes this plan."""
    _handed_over.append((plan, results))
    try:
        yield
    finally:
        _handed_over.clear()


def _planned(config: Mapping[str, Any], goals: Collection[str], cores: int) -> tuple[Plan, Results]:
    plan = Plan(config, goals, cores)
    return plan, Results(plan)
