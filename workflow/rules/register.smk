rule describe_scan:
    input:
        image=lambda wildcards: plan.image(plan.scans[wildcards.scan]),
    output:
        plan.descriptors_file,
    log:
        plan.log("describe_scan", "{scan}"),
    conda:
        "../../envs/register.yaml"
    resources:
        **needs(mem_mb=1000, minutes=5),
    params:
        levels=settings["registration"]["levels"],
    script:
        "../scripts/describe_scan.py"


rule register_pair:
    input:
        unpack(
            lambda wildcards: plan.pair_inputs(
                plan.scans[wildcards.scan], [plan.atlases[wildcards.atlas]]
            )
        ),
    output:
        plan.transform_file,
    log:
        plan.log("register_pair", "{scan}/{atlas}"),
    benchmark:
        plan.benchmark("register_pair", "{scan}/{atlas}")
    conda:
        "../../envs/register.yaml"
    resources:
        **needs(mem_mb=1000, minutes=10),
    params:
        engine=plan.engine,
    script:
        "../scripts/register_pair.py"


# Writes the same files as register_pair. They are not its outputs, which Snakemake would delete
# when an atlas is added; their names say what they are made from, so those that exist are kept.
rule register_batch:
    input:
        unpack(
            lambda wildcards: plan.pair_inputs(
                case_of(wildcards).subject, case_of(wildcards).atlases
            )
        ),
    output:
        plan.batch_file,
    log:
        plan.log("register_batch", "{case}"),
    benchmark:
        plan.benchmark("register_batch", "{case}")
    conda:
        "../../envs/register.yaml"
    threads: plan.threads
    resources:
        **needs(mem_mb=2000, minutes=60),
    params:
        engine=plan.engine,
        most_atlases=settings["registration"]["most_atlases"],
        transforms=lambda wildcards: plan.transforms(case_of(wildcards)),
    script:
        "../scripts/register_batch.py"
