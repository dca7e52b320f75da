"""A collection's volumes are prefilled and saved ahead of any question."""

from preread.backends.local.backend import LocalBackend
from preread.backends.local.forecast import unsaved_spans
from preread.events import Notice, Stage, Work
from preread.library.storage import NoRoom
from preread.units import format_count
from preread.volumes.planning import Plan


def prefill_ahead(backend: LocalBackend, plan: Plan) -> Work[int]:
    """Give the count of prefilled tokens. It may be closed at any event, and a later call goes on from there."""
    if len(plan.volumes) == 1:
        return (yield from backend.open(plan.volumes[0])).prepared.prefilled_tokens
    library, profile, prefilled = backend.library, backend.profile, 0
    saved = library.segments.saved_excerpts(plan.collection, backend.fingerprint)
    unsaved = [(number, each) for number, each in enumerate(plan.volumes, start=1) if each.signature not in saved]
    spans = unsaved_spans(plan.volumes, saved)
    flops = [profile.shape.prefill_flops(span.start, span.stop) for span in spans]
    later_tokens, later_flops = sum(map(len, spans)), sum(flops)
    spared = library.segments.keys_up_to(backend.fingerprint, [e.signature for v in plan.volumes for e in v.excerpts])
    for index, (number, volume) in enumerate(unsaved):
        later_tokens -= len(spans[index])
        later_flops -= flops[index]
        pool = yield from backend.pool()  # a first start times the model
        later_s = later_flops / profile.prefill_rate(library.settings)
        stage = Stage(prefilled, later_tokens, later_s, (number, len(plan.volumes)))
        chain = pool.chain(volume)
        try:
            prefilled += (yield from pool.fill(chain, stage, spared))[1].prefilled_tokens
        except NoRoom as error:
            if len(unsaved) - index == len(plan.volumes):
                raise
            left = format_count(len(unsaved) - index, "part")
            yield Notice(f"{error} The other {left} will be read as questions need them, in place of older readings.")
            break
        spared.update(link.key for link in chain.links)
    return prefilled
