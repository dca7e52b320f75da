"""Documents, chapters and pages are found by what a question calls them."""

import pytest

from preread.documents.formats import Format
from preread.documents.text import DocumentText, Heading, Page
from preread.library.copies import file_digest
from preread.retrieval.scope import PAGE_END, Atlas, files_in

BODY = "The parties agree on all of the following terms."


@pytest.fixture
def add(open_desk):
    desk = open_desk()

    def add_one(name, *texts, outline=(), labels=None):
        (source := desk.folder / "source").write_text(repr((name, texts)))
        pages = tuple(Page(n, labels[n - 1] if labels else str(n), text) for n, text in enumerate(texts, start=1))
        text = DocumentText(pages, outline=tuple(Heading(*each) for each in outline), format=Format.PDF)
        desk.library.add_document(desk.collection.id, name, source, file_digest(source), text)
        return Atlas(desk.library.documents, desk.library.documents.of(desk.collection.id))

    return add_one


def spans(extents):
    return [(extent.start, extent.end) for extent in extents]


@pytest.mark.parametrize("title", ["Chapter 7: Pumps", "7 Pumps", "7. Pumps", "VII. Pumps", "Kapitel 07", "第7章 泵"])
def test_a_chapter_runs_from_its_heading_to_the_next_of_its_rank(add, title):
    second, last = f"{BODY}\n{title}\n{BODY}", f"{BODY}\nIndex\n{BODY}"
    outline = [("17 Valves", 1, 0), (title, 2, 0), ("7.1 Seals", 3, 1), ("Index", 4, 0)]
    atlas = add("a.pdf", "17 Valves", second, "7.1 Seals", last, outline=outline)
    assert spans(atlas.chapter("7", "")) == [((2, len(BODY) + 1), (4, len(BODY) + 1))]
    assert spans(atlas.chapter("7.1", "")) == spans(atlas.titled("seal")) == [((3, 0), (4, len(BODY) + 1))]
    assert atlas.chapter("1", "") == []


def test_the_questions_own_word_chooses_between_a_part_and_a_chapter(add):
    outline = [("Part 2", 1, 0), ("Chapter 2", 2, 1), ("Chapter 3", 3, 1), ("Appendix B", 4, 0)]
    atlas = add("a.pdf", *(title for title, *_ in outline), outline=outline)
    assert spans(atlas.chapter("2", "Summarise chapter 2")) == [((2, 0), (2, PAGE_END))]
    assert spans(atlas.chapter("2", "Summarise part 2")) == [((1, 0), (3, PAGE_END))]
    assert spans(atlas.chapter("b", "Summarise appendix b")) == [((4, 0), (4, PAGE_END))]


@pytest.mark.parametrize("printed", ["2 Pumps", "Chapter 2\nPumps"])
def test_an_outline_without_numbers_takes_them_from_its_pages(add, printed):
    steps = f"1 Valves\n2. Open the valve\nand wait.\n{BODY}"
    atlas = add(
        "a.pdf", steps, f"{printed}\n{BODY}", "Index", outline=[("Valves", 1, 0), ("Pumps", 2, 0), ("Index", 3, 0)]
    )
    assert spans(atlas.chapter("2", "")) == [((2, 0), (2, PAGE_END))]


def test_without_an_outline_the_headings_of_the_text_count_and_not_its_contents(add):
    contents = "Contents\nChapter 1 Valves\nChapter 2 Pumps\nChapter 3 Seals"
    pages = [f"Chapter {n} {title}\n{BODY}" for n, title in enumerate(("Valves", "Pumps", "Seals"), start=1)]
    atlas = add("a.pdf", contents, *pages[:2], f"{BODY}\n2 pumps are needed.\n{BODY}", pages[2])
    assert spans(atlas.chapter("2", "Summarise chapter 2")) == [((3, 0), (4, PAGE_END))]
    assert spans(atlas.chapter("3", "Fasse Kapitel 3 zusammen")) == [((5, 0), (5, PAGE_END))]


@pytest.mark.parametrize(
    ("first", "last", "pages"), [("1", "2", [(3, 4)]), ("II", "II", [(2, 2)]), ("3", "9", [(3, 4)]), ("9", "9", [])]
)
def test_pages_go_by_their_printed_numbers(add, first, last, pages):
    atlas = add("a.pdf", *[BODY] * 4, labels=["i", "ii", "1", "2"])
    assert [(extent.start[0], extent.end[0]) for extent in atlas.pages(first, last)] == pages


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("the Miller contract", ["Miller_2020.pdf"]),
        ("contract A", ["contract-a.pdf"]),
        ("contract b", ["contract-b.pdf"]),
        ("March statement", ["statement-03.pdf"]),
        ("statements", ["statement-03.pdf", "statement-04.pdf"]),
        ("July statement", []),
        ("the moon", []),
    ],
)
def test_a_document_is_named_by_its_file_or_its_opening(add, name, found):
    for file in ("Miller_2020.pdf", "contract-a.pdf", "contract-b.pdf"):
        add(file, BODY)
    add("statement-03.pdf", "Statement for March")
    assert [each.name for each in add("statement-04.pdf", "Statement for April").named(name)] == found


def test_a_file_name_is_not_found_inside_a_longer_one(add):
    add("a.pdf", BODY)
    documents = add("data.pdf", BODY).documents
    assert files_in("Summarise DATA.pdf.", documents) == (documents[1:], "Summarise .")
    assert files_in("Summarise extra.pdf", documents)[0] == []
