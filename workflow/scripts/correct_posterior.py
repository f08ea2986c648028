from atlasfuse.core.geometry import Volume
from atlasfuse.files.store import load, save
from atlasfuse.pipeline.job import start
from atlasfuse.refine.confidence import Calibration, Rehearsal, rehearse, with_confidence
from atlasfuse.refine.corrector import Corrector, correct
from atlasfuse.refine.evidence import Evidence

inputs, params, outputs = start(snakemake)
evidence = load(inputs.evidence, Evidence)
posterior = correct(evidence, load(inputs.corrector, Corrector), params.part)
rehearsal: Rehearsal | None = None
if inputs.get("own_labels"):
    rehearsal = rehearse(posterior, evidence, load(inputs.own_labels, Volume))
else:
    posterior = with_confidence(posterior, evidence, load(inputs.calibration, Calibration))
save(outputs.posterior, posterior, compress=True)
save(outputs.signals, rehearsal)
