for stage in plan.stages_of("regularize"):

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
            "../../envs/regularize.yaml"
        threads: plan.threads
        resources:
            **needs(mem_mb=1500, minutes=10),
        params:
            step=stage.step,
            organs=plan.smoothed,
        script:
            "../scripts/regularize_posterior.py"
