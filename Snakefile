from snakemake.utils import min_version

min_version("9.10")


include: "workflow/rules/common.smk"
include: "workflow/rules/prepare.smk"
include: "workflow/rules/register.smk"
include: "workflow/rules/context.smk"
include: "workflow/rules/select.smk"
include: "workflow/rules/fuse.smk"
include: "workflow/rules/refine.smk"
include: "workflow/rules/regularize.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/simulation.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/library.smk"


rule all:
    default_target: True
    input:
        rules.require_no_problems.output,


rule results:
    input:
        rules.write_report.output,
        results.deliverables(),


rule library:
    input:
        rules.write_library.output,


# One target per column: `snakemake jlf`.
for column in [*plan.methods, *settings["external"]]:

    rule:
        name:
            column
        input:
            rules.all.input,
