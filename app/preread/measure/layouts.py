"""Questions are laid out over volumes, so that an answer across several can be set against one from a single volume."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from preread.documents.text import Page
from preread.library.library import Library
from preread.measure.questions import Article, Query, add_article
from preread.volumes.sizing import Sizing, page_text

DISTRACTORS = 2  # of a HotpotQA question's eight
_TITLE_TOKENS = 16

Halves = tuple[Query, list[Page], list[Page]]


@dataclass(frozen=True)
class Case:
    """These articles make one collection, and it is asked these questions."""

    articles: tuple[Article, ...]
    queries: tuple[Query, ...]


def collection_of(library: Library, articles: Sequence[Article]) -> int:
    """Give the collection that holds these articles, after making it if there is none."""
    texts = [(article.name, [page.text for page in article.pages]) for article in articles]
    name = hashlib.sha256(repr(texts).encode()).hexdigest()[:16]
    collection = library.collections.find(name) or library.collections.create(name)
    for article in articles[len(library.documents.of(collection.id)) :]:
        add_article(library, collection.id, article)
    return collection.id


def apart(articles: Sequence[Article], sizing: Sizing) -> Case:
    """Make one collection in which no volume holds both of a question's gold paragraphs."""
    groups = list(_packed(map(_halves, articles), sizing, lambda each: each[1:]))
    sides = [[page for _, *halves in group for page in halves[side]] for side in (0, 1) for group in groups]
    documents = tuple(_article(f"articles {number}", pages) for number, pages in enumerate(sides, start=1))
    return Case(documents, tuple(query for group in groups for query, *_ in group))


def together(articles: Sequence[Article], sizing: Sizing) -> list[Case]:
    """Make collections of one volume from the same paragraphs."""
    return [
        Case(
            (_article("articles", [page for _, first, second in group for page in first + second]),),
            tuple(query for query, *_ in group),
        )
        for group in _packed(map(_halves, articles), sizing, lambda each: [each[1] + each[2]])
    ]


def _halves(article: Article) -> Halves:
    """Give the question, and each of its gold paragraphs with a distractor."""
    [query] = article.queries
    first, *rest = (page for page in article.pages if page.number in query.gold_pages)
    others = [page for page in article.pages if page.number not in query.gold_pages][:DISTRACTORS]
    return query, [*others[::2], first], [*rest, *others[1::2]]


def _packed(
    questions: Iterable[Halves], sizing: Sizing, sides: Callable[[Halves], Sequence[list[Page]]]
) -> Iterator[list[Halves]]:
    """Group the questions so that each side of a group fits a volume."""
    room, group = sizing.volume_limit - sizing.system_tokens - _TITLE_TOKENS, list[Halves]()
    for question in questions:
        columns = zip(*map(sides, [*group, question]), strict=True)
        sizes = (sum(sizing.count_tokens(page_text(page)) for pages in column for page in pages) for column in columns)
        if group and max(sizes) > room:
            yield group
            group = []
        group.append(question)
    yield group


def _article(name: str, pages: Sequence[Page]) -> Article:
    return Article(name, tuple(replace(page, number=n, label=str(n)) for n, page in enumerate(pages, start=1)), ())
