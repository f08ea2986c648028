from atlasfuse.methods import describe_method
from atlasfuse.pipeline.learning import Learning
from atlasfuse.pipeline.library import describe_library
from atlasfuse.pipeline.messages import plain_errors
from atlasfuse.pipeline.resources import needs
from atlasfuse.pipeline.results import EXPORT_SUFFIXES
from atlasfuse.pipeline.run import plan_workflow, stop_polling, take_folder

with plain_errors():
    plan, results = plan_workflow(workflow, config)

settings = plan.settings
learning = Learning(plan)
ORGAN_COUNT = len(settings["organs"])


onstart:
    with plain_errors():
        take_folder(plan, results)
    stop_polling(workflow)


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
