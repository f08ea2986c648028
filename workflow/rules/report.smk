# Which of the papers' tables and figures exist depends on the methods, so they are not outputs.
rule write_report:
    input:
        volumes=rules.gather_tables.output.volumes,
        problems=rules.gather_tables.output.problems,
        figures=PAPER_FIGURES,
        design=rules.write_design.output if settings["draw"] else [],
    output:
        page=plan.path("report.html"),
        itksnap=plan.path("segmentations/itksnap_labels.txt"),
        slicer=plan.path("segmentations/slicer_colours.ctbl"),
    log:
        plan.log("write_report", "all"),
    localrule: True
    conda:
        "../../envs/report.yaml"
    params:
        settings=results.settings_for_report(),
        lead_method=results.lead_method(),
        methods={name: describe_method(stage) for name, stage in plan.methods.items()},
        overlays=results.overlays(),
        benchmarks=results.benchmarks(),
        notes=results.notes,
    script:
        "../scripts/write_report.py"


rule require_no_problems:
    input:
        rules.write_report.output,
        results.deliverables(),
        problems=rules.gather_tables.output.problems,
    output:
        touch(plan.path("logs/no_problems")),
    log:
        plan.log("require_no_problems", "all"),
    localrule: True
    conda:
        "../../envs/evaluate.yaml"
    shell:
        "! tail -n +2 {input.problems:q} | tee {log:q} | grep . >&2"
