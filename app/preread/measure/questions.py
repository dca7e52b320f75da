"""Articles and their questions come from files in SQuAD's, HotpotQA's or Preread's own formats."""

import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, islice, zip_longest
from pathlib import Path
from typing import Any

from preread.documents.text import DocumentText, Page
from preread.errors import PrereadError, describe
from preread.library.copies import file_digest
from preread.library.documents import Document
from preread.library.library import Library
from preread.unicode import well_formed

KINDS = ("yesno", "span", "number", "none")
CLAIM = "claim"  # its one answer is "true" or "false"


@dataclass(frozen=True)
class Query:
    text: str
    answers: tuple[str, ...]  # none where the article does not hold one
    gold_pages: frozenset[int]
    kind: str = ""  # one of KINDS, or CLAIM; SQuAD's and HotpotQA's have none
    earlier: tuple[tuple[str, str], ...] = ()  # questions and answers
    scale: str = ""  # of a gold number

    @property
    def is_scored(self) -> bool:
        """A question about another article may happen to be answerable, so only its marks are counted."""
        return bool(self.answers or self.kind)


@dataclass(frozen=True)
class Article:
    name: str
    pages: tuple[Page, ...]  # a paragraph each
    queries: tuple[Query, ...]
    left_out: int = 0  # paragraphs behind the limit of words


def read_articles(path: Path, most_words: int) -> list[Article]:
    """Cut a SQuAD article behind its last whole paragraph within `most_words`; give a HotpotQA question its own."""
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and "claims" in content:
            articles = [_claim(entry) for entry in content["claims"]]
        elif isinstance(content, dict) and "documents" in content:
            articles = [_document(document) for document in content["documents"]]
        elif isinstance(content, dict):
            articles = [_squad(article, most_words) for article in content["data"]]
        else:
            articles = [_hotpot(entry) for entry in content]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise PrereadError(f"{path} is not in SQuAD's, HotpotQA's or Preread's formats ({describe(error)}).") from error
    if not any(article.queries for article in articles):
        raise PrereadError(f"{path} holds no questions.")
    return articles


def _pages(texts: Sequence[str]) -> tuple[Page, ...]:
    return tuple(Page(n, str(n), well_formed(text.strip())) for n, text in enumerate(texts, start=1))


def _squad(article: Any, most_words: int) -> Article:
    paragraphs = article["paragraphs"]
    words = accumulate(len(paragraph["context"].split()) for paragraph in paragraphs)
    kept = paragraphs[: max(1, sum(count <= most_words for count in words))]
    queries = [
        Query(well_formed(qa["question"].strip()), answers, frozenset([number] if answers else []))
        for number, paragraph in enumerate(kept, start=1)
        for qa in paragraph["qas"]
        for answers in [tuple(answer["text"] for answer in qa["answers"])]
    ]
    pages, name = _pages([paragraph["context"] for paragraph in kept]), well_formed(article.get("title") or "article")
    return Article(name, pages, tuple({query.text: query for query in queries}.values()), len(paragraphs) - len(kept))


def _hotpot(entry: Any) -> Article:
    supporting = {title for title, _ in entry["supporting_facts"]}
    gold = frozenset(n for n, (title, _) in enumerate(entry["context"], start=1) if title in supporting)
    pages = _pages([f"{title}\n{''.join(sentences)}" for title, sentences in entry["context"]])
    return Article("articles", pages, (Query(well_formed(entry["question"].strip()), (entry["answer"],), gold),))


def _document(document: Any) -> Article:
    queries = [
        Query(
            text=well_formed(entry["question"].strip()),
            answers=tuple(map(str, entry["answers"])),
            gold_pages=frozenset(entry["pages"]),
            kind=KINDS[KINDS.index(entry["kind"])],
            earlier=tuple((turn["question"], turn["answer"]) for turn in entry.get("earlier", ())),
            scale=entry.get("scale", ""),
        )
        for entry in document.get("questions", ())
    ]
    for true, false in document.get("pairs", ()):
        queries += [_claimed(true, is_true=True), _claimed(false, is_true=False)]
    return Article(well_formed(document["name"]), _pages(document["pages"]), tuple(queries))


def _claim(entry: Any) -> Article:
    """Each line of a source is a sentence or a heading, whatever its length."""
    page = entry["source"].replace("\n", "\n\n")
    return Article("source", _pages([page]), (_claimed(entry["claim"], entry["supported"]),))


def _claimed(text: str, is_true: bool) -> Query:
    return Query(well_formed(text.strip()), ("true" if is_true else "false",), frozenset(), CLAIM)


def joined(articles: Sequence[Article]) -> Article:
    """Make one document of them all, with the pages numbered through."""
    firsts = accumulate((len(article.pages) for article in articles), initial=0)
    queries = [
        replace(query, gold_pages=frozenset(before + page for page in query.gold_pages))
        for article, before in zip(articles, firsts, strict=False)
        for query in article.queries
    ]
    pages = _pages([page.text for article in articles for page in article.pages])
    return Article("articles", pages, tuple(queries), sum(article.left_out for article in articles))


def add_article(library: Library, collection_id: int, article: Article) -> Document:
    source = library.folder / "article"
    try:
        source.write_text(repr(article.pages), "utf-8")
        text = DocumentText(article.pages)
        return library.add_document(collection_id, article.name, source, file_digest(source), text)
    finally:
        source.unlink(missing_ok=True)


def draw(articles: Sequence[Article], count: int, strays: int, seed: int) -> list[Article]:
    """Draw `count` questions, spread evenly, and `strays` more that are each put to the article after their own.

    An article's order of questions depends on it and the seed alone, so a larger draw holds every smaller one.
    """
    if strays and len(articles) < 2:
        raise PrereadError("Questions about other articles need at least two articles.")
    orders = [random.Random(f"{seed}:{a.pages}").sample(a.queries, len(a.queries)) for a in articles]
    turns = random.Random(seed).sample(range(len(articles)), len(articles))

    def dealt(shift: int) -> Iterator[tuple[int, Query]]:
        hands = ([(index, query) for query in orders[index - shift]] for index in turns)
        return filter(None, chain.from_iterable(zip_longest(*hands)))

    chosen: list[list[Query]] = [[] for _ in articles]
    for index, query in islice(dealt(0), count):
        chosen[index].append(query)
    for index, query in islice(dealt(1), strays):
        chosen[index].append(Query(query.text, (), frozenset()))
    return [replace(article, queries=tuple(drawn)) for article, drawn in zip(articles, chosen, strict=True) if drawn]
