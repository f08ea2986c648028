"""How the Snakefile gets its plan, whoever started it: the user, our command, or a cluster."""

import json
import os
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import snakemake.pathvars
from snakemake.cli import get_argument_parser

from atlasfuse.pipeline import folder
from atlasfuse.pipeline.plan import Plan
from atlasfuse.pipeline.results import Results

# A cluster job parses the Snakefile again, and is told neither the run's goals nor its cores.
_FOR_JOBS = "ATLASFUSE_RUN"
_handed_over: list[tuple[Plan, Results]] = []


def plan_workflow(workflow: Any, config: Mapping[str, Any]) -> tuple[Plan, Results]:
    is_module = not workflow.modifier.is_main_snakefile()
    if not is_module:
        # Snakemake would read `<b>` in a subject's name as a path variable, and has no escape.
        snakemake.pathvars.PATHVAR_REGEX = re.compile("(?!)")
    if _handed_over:
        return _handed_over[0]
    if not workflow.is_main_process:
        return plan_run(config, *json.loads(os.environ.get(_FOR_JOBS, "[[], 1]")))
    # The goals of a workflow that uses ours as a module are its own rules.
    goals = [] if is_module else _goals_on_command_line()
    return plan_run(config, goals, workflow.resource_settings.cores or 1)


def plan_run(config: Mapping[str, Any], goals: Collection[str], cores: int) -> tuple[Plan, Results]:
    os.environ[_FOR_JOBS] = json.dumps([list(goals), cores])
    plan = Plan(config, goals, cores)
    return plan, Results(plan)


def take_folder(plan: Plan, results: Results) -> None:
    """Before the first job."""
    folder.lock(plan.output)
    folder.remove_partial_files(plan.output)
    for file in results.outdated_files():
        file.unlink(missing_ok=True)


def stop_polling(workflow: Any) -> None:
    """Under a rate limit, each finished job adds a scheduling round per second for good.

    No option lifts the limit. A run of 2,000 short jobs spent 40% of its CPU time on those rounds.
    """
    if workflow.local_exec:
        workflow.scheduler.job_rate_limiter = None


@contextmanager
def handed_over(plan: Plan, results: Results) -> Iterator[None]:
    """A Snakefile that this process parses meanwhile takes this plan."""
    _handed_over.append((plan, results))
    try:
        yield
    finally:
        _handed_over.clear()


def _goals_on_command_line() -> list[str]:
    """Snakemake tells the workflow its goals only after it has parsed the Snakefile."""
    if "snakemake" not in Path(sys.argv[0]).parts[-2:]:
        return []
    return list(get_argument_parser().parse_args(sys.argv[1:]).targets)
