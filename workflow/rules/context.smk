rule sample_context:
    input:
        image=lambda wildcards: plan.image(plan.atlases[wildcards.atlas]),
        labels=lambda wildcards: plan.labels(plan.atlases[wildcards.atlas]),
    output:
        plan.samples_file,
    log:
        plan.log("sample_context", "{atlas}"),
    conda:
        "../../envs/context.yaml"
    resources:
        **needs(mem_mb=1000, minutes=5),
    params:
        organ_count=ORGAN_COUNT,
        anchors=plan.anchors,
    script:
        "../scripts/sample_context.py"


rule fit_tissue:
    input:
        lambda wildcards: [
            plan.samples_file.format(atlas=member.atlas)
            for member in plan.trainings[wildcards.training].members
        ],
    output:
        plan.tissue_file,
    log:
        plan.log("fit_tissue", "{training}/{tissue}"),
    benchmark:
        plan.benchmark("fit_tissue", "{training}/{tissue}")
    conda:
        "../../envs/context.yaml"
    resources:
        **needs(mem_mb=1000, minutes=5),
    script:
        "../scripts/fit_tissue.py"


rule find_priors:
    input:
        unpack(lambda wildcards: plan.registered(case_of(wildcards))),
        models=lambda wildcards: plan.tissue_models(case_of(wildcards).context),
    output:
        plan.priors_file,
    log:
        plan.log("find_priors", "{case}"),
    benchmark:
        plan.benchmark("find_priors", "{case}")
    conda:
        "../../envs/context.yaml"
    threads: plan.threads
    resources:
        **needs(mem_mb=2000, minutes=10),
    params:
        organ_count=ORGAN_COUNT,
        anchors=plan.anchors,
    script:
        "../scripts/find_priors.py"
