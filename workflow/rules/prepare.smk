# Users' files are params, not inputs: their content is already in the output's name.
rule prepare_image:
    output:
        plan.image_file,
    log:
        plan.log("prepare_image", "{scan}"),
    conda:
        "../../envs/prepare.yaml"
    resources:
        **needs(mem_mb=2000, minutes=5),
    params:
        image=lambda wildcards: plan.scans[wildcards.scan].image,
        spacing=settings["spacing"],
        window=settings["window"],
    script:
        "../scripts/prepare_image.py"


rule prepare_labels:
    input:
        image=lambda wildcards: plan.image(plan.atlases[wildcards.atlas]),
    output:
        plan.labels_file,
    log:
        plan.log("prepare_labels", "{atlas}"),
    conda:
        "../../envs/prepare.yaml"
    resources:
        **needs(mem_mb=1500, minutes=5),
    params:
        image=lambda wildcards: plan.atlases[wildcards.atlas].image,
        labels=lambda wildcards: plan.atlases[wildcards.atlas].labels,
        organs=settings["organs"],
        aliases=settings["aliases"],
    script:
        "../scripts/prepare_labels.py"
