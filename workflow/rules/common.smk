from atlasfuse.errors import InputError
from atlasfuse.methods import describe_method
from atlasfuse.pipeline import lock
from atlasfuse.pipeline.library import describe_library
from atlasfuse.pipeline.plan import Plan
from atlasfuse.pipeline.results import EXPORT_SUFFIXES, Results

try:
    if workflow.is_main_process and workflow.execution_settings and not workflow.dryrun:
        lock.hold(Path(config.get("output", "results")))
    plan = Plan(
        config,
        goals=workflow.dag_settings.targets if workflow.dag_settings else (),
        cores=workflow.resource_settings.cores or 1,
    )
    results = Results(plan)
except InputError as error:
    raise SystemExit(f"Error: {error}") from None

settings = plan.settings
ORGAN_COUNT = len(settings["organs"])


wildcard_constraints:
    scan=r"[\w-]+",
    atlas=r"[\w-]+",
    case=r"[\w-]+",
    training=r"\w+",
    tissue=r"\d+",
    method=r"\w+",
    subject=r"[^/]+",


def case_of(wildcards):
    return plan.cases[wildcards.case]


def target_of(wildcards):
    return plan.case_by_name[wildcards.subject].subject


def inputs_of(stage):
    return lambda wildcards: plan.stage_inputs(stage, case_of(wildcards))
