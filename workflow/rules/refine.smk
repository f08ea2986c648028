# A learned step runs on the targets and on its training set's own scans, each fused from the
# others. Only the latter have `own_labels` among their inputs.
for stage in plan.stages_of("refine"):

    rule:
        name:
            f"gather_{stage.name}"
        input:
            unpack(learning.per_case(learning.gather_inputs, stage)),
        output:
            evidence=temp(learning.evidence_file(stage)),
            examples=temp(learning.examples_file(stage)),
        log:
            plan.log(f"gather_{stage.name}", "{case}"),
        benchmark:
            plan.benchmark(f"gather_{stage.name}", "{case}")
        conda:
            "../../envs/fuse.yaml"
        threads: plan.threads
        resources:
            **needs(mem_mb=3000, minutes=30),
        params:
            step=stage.step,
            organ_count=ORGAN_COUNT,
        script:
            "../scripts/gather_evidence.py"

    rule:
        name:
            f"train_{stage.name}"
        input:
            learning.per_member(learning.examples_file(stage)),
        output:
            learning.model_file(stage),
        log:
            plan.log(f"train_{stage.name}", "{training}"),
        benchmark:
            plan.benchmark(f"train_{stage.name}", "{training}")
        conda:
            "../../envs/fuse.yaml"
        threads: learning.threads
        resources:
            **needs(mem_mb=3000, minutes=60),
        params:
            parts=lambda wildcards: plan.trainings[wildcards.training].parts,
            patches=stage.step.get("network_patches", 0),
        script:
            "../scripts/train_corrector.py"

    rule:
        name:
            stage.name
        input:
            unpack(learning.per_case(learning.correct_inputs, stage)),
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
            part=lambda wildcards: case_of(wildcards).part,
        script:
            "../scripts/correct_posterior.py"
