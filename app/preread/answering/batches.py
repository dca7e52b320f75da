"""Questions to one volume are answered as a batch, whose steps read the weights and the cache once for all."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

from preread.answering.asking import ask
from preread.answering.question import Question
from preread.answering.session import Session
from preread.errors import PrereadError
from preread.events import Asking, Event, Paused, QuestionFailed, Work
from preread.volumes.planning import Plan


def batch_size(session: Session, plan: Plan, afresh: bool) -> int:
    """Across volumes each question takes a way of its own, and they could not all stay in memory."""
    return 1 if afresh or len(plan.volumes) > 1 else session.backend.batch_size(plan.volumes[0])


def abreast(works: Iterable[Work[None]], size: int) -> Work[None]:
    """Bring `size` works to their pause, and finish the first before another begins. Their events stay in order."""
    later, begun = iter(works), deque[tuple[Work[None], list[Event]]]()
    try:
        while True:
            while len(begun) < size and (work := next(later, None)) is not None:
                begun.append((work, held := []))
                for event in work:
                    if len(begun) == 1 or isinstance(event, Paused):
                        yield event
                    else:
                        held.append(event)
                    if isinstance(event, Paused):
                        break
            if not begun:
                return
            yield from begun[0][1]
            yield from begun[0][0]
            begun.popleft()
    finally:
        for work, _ in begun:
            work.close()


def ask_all(session: Session, template: Question, texts: Sequence[str], size: int | None = None) -> Work[None]:
    """Ask each text in a chat of its own. A fault of the collection is raised, and a question fails alone."""
    plan = session.plan(template.collection, template.only)
    size = min(len(texts), size or batch_size(session, plan, template.afresh))

    def asking(text: str) -> Work[None]:
        yield Asking(text)
        try:
            yield from ask(session, replace(template, text=text, is_batched=size > 1))
        except PrereadError as error:
            yield QuestionFailed(text, str(error))

    yield from abreast(map(asking, texts), size)
