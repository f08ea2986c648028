rule write_library:
    input:
        files=list(learning.library_files().values()),
        rehearsals=learning.library_rehearsals(),
        labels=[plan.labels(atlas) for atlas in plan.cohort.atlases],
    output:
        manifest=plan.path("library.json"),
        summary=plan.path("tables/library.txt"),
    log:
        plan.log("write_library", "all"),
    localrule: True
    conda:
        "../../envs/evaluate.yaml"
    params:
        names=list(learning.library_files()),
        atlases=[atlas.name for atlas in plan.cohort.atlases],
        description=describe_library(settings, plan.inputs.labelled),
    script:
        "../scripts/write_library.py"
