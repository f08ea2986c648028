"""Every step of a segmentation, defined once for all runners.

Raise a step's version whenever it would give another result from the same inputs, also through a
change in the stage that it calls. Stored results of it, and all that follow, are then made again.
"""

from atlasfuse.steps.task import Keep, Step


def _step(
    module: str, name: str, version: int, keep: Keep = Keep.FOR_THE_SCAN, **more: bool
) -> Step:
    return Step(name, f"{__name__}.{module}:{name}", version, keep, **more)


READ_IMAGE = _step("read", "read_image", 1, Keep.NEVER)
READ_LABELS = _step("read", "read_labels", 1, Keep.NEVER)
READ_RESULT = _step("read", "read_result", 1, Keep.NEVER)
PREPARE_IMAGE = _step("prepare", "prepare_image", 1, Keep.LASTING)
PREPARE_LABELS = _step("prepare", "prepare_labels", 1, Keep.LASTING)
MIRROR_IMAGE = _step("prepare", "mirror_image", 1, Keep.NEVER)
MIRROR_LABELS = _step("prepare", "mirror_labels", 1, Keep.NEVER)

DESCRIBE_SCAN = _step("register", "describe_scan", 1, Keep.LASTING)
JOIN_DESCRIPTORS = _step("register", "join_descriptors", 1, Keep.NEVER)
REGISTER_PAIR = _step("register", "register_pair", 3)
REGISTER_BATCH = _step("register", "register_batch", 4)
COLLECT_ATLASES = _step("register", "collect_atlases", 1, Keep.NEVER)
TURN_UPRIGHT = _step("prepare", "turn_upright", 1, Keep.NEVER)
WARP_ATLASES = _step("register", "warp_atlases", 1, Keep.NEVER)

SAMPLE_CONTEXT = _step("context", "sample_context", 1)
FIT_TISSUE = _step("context", "fit_tissue", 1, Keep.LASTING, is_training=True)
FIND_PRIORS = _step("context", "find_priors", 1)

SELECT = _step("fuse", "select", 1)
FUSE = _step("fuse", "fuse", 1, compress=True)
REGULARIZE = _step("fuse", "regularize", 1, compress=True)

GATHER_EVIDENCE = _step("refine", "gather_evidence", 2, Keep.NEVER)
DRAW_EXAMPLES = _step("refine", "draw_examples", 3, Keep.BRIEFLY)
TRAIN_CORRECTOR = _step(
    "refine", "train_corrector", 4, Keep.LASTING, compress=True, is_training=True
)
REFINE = _step("refine", "refine", 4, compress=True)
AUDIT_ATLAS = _step("refine", "audit_atlas", 2, Keep.NEVER, is_training=True)

INSPECT_SCAN = _step("judge", "inspect_scan", 1, compress=True)
SET_SCALE = _step("judge", "set_scale", 1, Keep.LASTING, is_training=True)

WRITE_LABELS = _step("label", "write_labels", 2, Keep.WITH_THE_RESULT, compress=True)
ADOPT_LABELS = _step("label", "adopt_labels", 1, Keep.WITH_THE_RESULT, compress=True)
