rule write_library:
    input:
        files=list(plan.library_files().values()),
    output:
        manifest=plan.path("library.json"),
        summary=plan.path("tables/library.txt"),
    log:
        plan.log("write_library", "all"),
    localrule: True
    conda:
        "../../envs/evaluate.yaml"
    params:
        names=list(plan.library_files()),
        description=describe_library(settings, plan.inputs.labelled),
    script:
        "../scripts/write_library.py"
