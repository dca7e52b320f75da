"""Each model is probed and calibrated once a process, and not once for each test's new library."""

from preread.backends.local import heads
from preread.engine import first_use, paths

_RESULTS = {}


def _identity(engine, prompter, sample):
    """Tell models apart by their logits."""
    logits = engine.step(engine.new_cache([], 8), [20, 30, 40])
    return prompter.identity, engine.placement, logits.float().cpu().numpy().tobytes()


def remember_checks(patch):
    """`patch` is `setattr` or its like. The first call for each model is real."""
    calibrate, check_kernels, check_fused = heads._calibrate, paths.check_kernels, paths.check_fused

    def once(key, call, *arguments):
        if key not in _RESULTS:
            _RESULTS[key] = call(*arguments)
        return _RESULTS[key]

    patch(heads, "_calibrate", lambda engine, *given: once(_identity(engine, *given), calibrate, engine, *given))
    examine = first_use._examine
    patch(
        first_use,
        "_examine",
        lambda engine, ids: once(
            ("first use", engine.shape, engine.placement.weights, engine.paths), examine, engine, ids
        ),
    )
    patch(paths, "check_kernels", lambda *given: once(("kernels", *given), check_kernels, *given))
    patch(
        paths,
        "check_fused",
        lambda config, *given: once((config.to_json_string(), *given), check_fused, config, *given),
    )
