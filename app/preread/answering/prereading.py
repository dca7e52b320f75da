"""Reading a collection's volumes ahead of any question."""

from preread.answering.events import Notice, Stage, Work
from preread.answering.forecast import forecast, unread_spans
from preread.answering.planning import Plan
from preread.answering.session import Session
from preread.library.storage import NoRoom
from preread.units import format_count


def preread(session: Session, plan: Plan) -> Work[int]:
    """Gives the tokens that were prefilled. It may be closed at any event, and a later call goes on from there."""
    if len(plan.volumes) == 1:
        return (yield from session.prepare(plan.volumes[0]))[1].prefilled_tokens
    library, prefilled = session.library, 0
    read = library.segments.read_excerpts(plan.collection, session.fingerprint)
    unread = plan.unread(read)
    spans = unread_spans(unread, read)
    for index, volume in enumerate(unread):
        later = forecast(session.profile, library.settings, spans[index + 1 :])
        place = plan.volumes.index(volume) + 1, len(plan.volumes)
        try:
            prefilled += yield from session.read(volume, Stage(prefilled, later.tokens, later.seconds, place), plan)
        except NoRoom as error:
            if len(unread) - index == len(plan.volumes):
                raise
            left = format_count(len(unread) - index, "volume")
            yield Notice(f"{error} The other {left} will be read as questions need them, in place of older caches.")
            break
    return prefilled


def warm(session: Session, plan: Plan) -> Work[None]:
    """Load the model and restore the largest saved volume, which is what the memory estimate is about."""
    yield from session.load()
    read = session.library.segments.read_excerpts(plan.collection, session.fingerprint)
    if saved := [volume for volume in plan.volumes if volume.signature in read]:
        yield from session.prepare(max(saved, key=lambda volume: volume.tokens))
