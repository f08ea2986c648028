rule write_labels:
    input:
        posterior=lambda wildcards: results.posterior(wildcards.method, wildcards.subject),
    output:
        results.segmentation_file,
    log:
        plan.log("write_labels", "{method}/{subject}"),
    benchmark:
        plan.benchmark("write_labels", "{method}/{subject}")
    conda:
        "../../envs/prepare.yaml"
    resources:
        **needs(mem_mb=1500, minutes=5),
    params:
        image=lambda wildcards: target_of(wildcards).image,
        organs=settings["organs"],
    script:
        "../scripts/write_labels.py"


for kind in EXPORT_SUFFIXES:

    rule:
        name:
            f"export_{kind}"
        input:
            posterior=lambda wildcards: results.posterior(wildcards.method, wildcards.subject),
        output:
            results.export_file(kind),
        log:
            plan.log(f"export_{kind}", "{method}/{subject}"),
        conda:
            "../../envs/prepare.yaml"
        resources:
            **needs(mem_mb=3000, minutes=10),
        params:
            kind=kind,
            image=lambda wildcards: target_of(wildcards).image,
            organs=settings["organs"],
        script:
            "../scripts/export_labels.py"


# A target's own labels are first read here, after it is segmented.
rule measure_labels:
    input:
        unpack(lambda wildcards: results.measured_inputs(wildcards.method, wildcards.subject)),
    output:
        measurements=results.measurements_file,
        overlay=results.overlay_file,
    log:
        plan.log("measure_labels", "{method}/{subject}"),
    conda:
        "../../envs/evaluate.yaml"
    resources:
        **needs(mem_mb=2000, minutes=5),
    params:
        target=lambda wildcards: vars(target_of(wildcards)),
        atlas_names=lambda wildcards: [
            atlas.name for atlas in plan.case_by_name[wildcards.subject].atlases
        ],
        external=lambda wildcards: results.external.get(wildcards.method, {}).get(wildcards.subject),
        organs=settings["organs"],
        aliases=settings["aliases"],
        window=settings["window"],
        score_within=settings["score_within"],
        tolerance=settings["surface_tolerance"] or settings["spacing"],
    script:
        "../scripts/measure_labels.py"


rule gather_tables:
    input:
        results.files(results.measurements_file, results.built),
    output:
        volumes=plan.path("tables/volumes.tsv"),
        problems=plan.path("tables/problems.tsv"),
        summary=plan.path("tables/summary.txt"),
    log:
        plan.log("gather_tables", "all"),
    localrule: True
    conda:
        "../../envs/evaluate.yaml"
    params:
        kept=results.files(results.measurements_file, results.kept),
        methods=[*plan.methods, *settings["external"]],
        problems=results.problems,
    script:
        "../scripts/gather_tables.py"


rule write_design:
    output:
        plan.path("tables/design.tsv"),
    log:
        plan.log("write_design", "all"),
    localrule: True
    conda:
        "../../envs/prepare.yaml"
    params:
        rows=plan.inputs.design,
    script:
        "../scripts/write_design.py"
