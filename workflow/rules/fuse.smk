for stage in plan.stages_of("fuse"):

    rule:
        name:
            stage.name
        input:
            unpack(inputs_of(stage)),
        output:
            plan.stage_file(stage),
        log:
            plan.log(stage.name, "{case}"),
        benchmark:
            plan.benchmark(stage.name, "{case}")
        conda:
            "../../envs/fuse.yaml"
        threads: plan.threads
        resources:
            **needs(mem_mb=3000, minutes=30),
        params:
            step=stage.step,
            organ_count=ORGAN_COUNT,
        script:
            "../scripts/fuse_atlases.py"
