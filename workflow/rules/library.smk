rule write_library:
    input:
        files=list(plan.library_files().values()),
    output:
        manifest=f"{plan.output}/library.json",
        summary=f"{plan.output}/tables/library.txt",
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
