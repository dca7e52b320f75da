"""`python -m preread.measure.volumes SQUAD.json MODEL` asks all articles as one, against the right one alone."""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

from preread.answering.asking import ask
from preread.answering.question import Question
from preread.answering.session import Session
from preread.backends.local.backend import LocalBackend
from preread.backends.local.profile import open_model
from preread.child import run_out
from preread.empty_values import refuse_empty_values
from preread.library.chats import Turn
from preread.library.library import Library
from preread.measure.questions import Article, add_article, draw, read_articles
from preread.measure.scores import holds_gold, paired_interval
from preread.models.placement import Options
from preread.startup import configure_process

ANSWER_TOKENS = 32


def compare(session: Session, articles: Sequence[Article], questions: int) -> Iterator[dict[str, float]]:
    """Score each question. Answers are kept as chats, so a second run goes on where the first stopped."""
    library = session.library
    collection = (library.collections.find("articles") or library.collections.create("articles")).id
    ids = {document.name: document.id for document in library.documents.of(collection)}
    new = [article for article in articles if article.name not in ids]
    ids |= {article.name: add_article(library, collection, article).id for article in new}
    turns = (library.chats.turns(chat.id)[0] for chat in library.chats.of(collection))
    kept = {(t.question, t.evidence.is_subset): t for t in turns if t.fingerprint == session.backend.fingerprint}

    def answer(text: str, only: frozenset[int] | None) -> Turn:
        question = Question(collection, text, max_tokens=ANSWER_TOKENS, only=only)
        return kept.get((text, only is not None)) or run_out(ask(session, question)).turn

    for article in draw(articles, questions, 0, 0):
        for query in article.queries:
            whole, alone = answer(query.text, None), answer(query.text, frozenset([ids[article.name]]))
            runs = [range(run.first, run.last + 1) for run in whole.evidence.read if run.file == article.name]
            yield {
                "gold page read": any(page in run for run in runs for page in query.gold_pages),
                "volumes read": whole.evidence.volumes_read,
                "right": holds_gold(whole.answer, query.answers),
                "right in its first paragraph": holds_gold(whole.answer.partition("\n\n")[0], query.answers),
                "right alone": holds_gold(alone.answer, query.answers),
                "words": len(whole.answer.split()),
                "words alone": len(alone.answer.split()),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    refuse_empty_values(parser)
    parser.add_argument("squad", type=Path)
    parser.add_argument("model")
    parser.add_argument("data_dir", type=Path, help="a folder of its own, for the caches and answers")
    parser.add_argument("--questions", type=int, default=120)
    arguments = parser.parse_args()
    configure_process()
    scores: dict[str, list[float]] = defaultdict(list)
    with Library(arguments.data_dir) as library:
        profile = run_out(open_model(Options(arguments.model), with_weights=True))
        session = Session(library, LocalBackend(library, profile))
        for found in compare(session, read_articles(arguments.squad, sys.maxsize), arguments.questions):
            for name, value in found.items():
                scores[name].append(value)
            print(f"{len(scores['right'])} of {arguments.questions}", file=sys.stderr)
    for name, values in scores.items():
        print(f"{name}: mean {mean(values):.3f} of {len(values)}")
    print("difference: {:+.3f} ({:+.3f} to {:+.3f})".format(*paired_interval(scores["right"], scores["right alone"])))


if __name__ == "__main__":
    main()
