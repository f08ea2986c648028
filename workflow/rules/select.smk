for stage in plan.stages_of("select"):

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
            "../../envs/select.yaml"
        threads: plan.threads
        resources:
            **needs(mem_mb=2000, minutes=10),
        params:
            step=stage.step,
            organ_count=ORGAN_COUNT,
        script:
            "../scripts/select_atlases.py"
