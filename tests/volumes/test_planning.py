import random

import pytest

from preread.backends.local.chain import chain_of
from preread.documents.text import Heading, Page
from preread.errors import PrereadError
from preread.retrieval.index import PassageIndex
from preread.volumes.cutting import cut_document, pages_of
from preread.volumes.passages import text_of
from tests.desk import profile_of
from tests.pdfs import filler


@pytest.fixture
def desk(open_desk, tiny):
    return open_desk(tiny(), context=1024)  # volumes of 768 tokens, which here are characters


@pytest.fixture(scope="module")
def profile(tiny):
    return profile_of(tiny())


def numbered(texts):
    return [Page(number, str(number), text) for number, text in enumerate(texts, start=1)]


def names(plan):
    return [[document.name for document in volume.documents] for volume in plan.volumes]


@pytest.mark.parametrize("seed", range(60))
def test_every_character_is_in_a_volume_and_none_overflows(profile, seed):
    chance, prompter = random.Random(seed), profile.prompter
    lengths = [chance.choice([0, 1, 20, 60, 150, 900]) for _ in range(chance.randint(1, 25))]
    pages = numbered(
        [chance.choice([filler(n, seed), "x" * 5 * n, ". ".join(filler(n).split())]) for n in [*lengths, 3]]
    )
    outline = [Heading(page.text[:9], page.number, chance.randint(0, 2)) for page in chance.sample(pages, 2)]
    limit, covered = chance.choice([200, 300, 768, 3000]), {page.number: set() for page in pages}
    for cut in cut_document(profile.sizing, "a.pdf", pages, outline, limit):
        parts = pages_of(pages, cut)
        assert len(prompter.encode_document("a.pdf", parts)) == cut.tokens
        assert len(prompter.system_ids) + cut.tokens <= limit
        for part in parts:
            assert pages[part.number - 1].text[part.offset :].startswith(part.text)
            covered[part.number].update(range(part.offset, part.offset + len(part.text)))
    assert [len(covered[page.number]) for page in pages] == [len(page.text) for page in pages]


def test_a_cut_is_at_a_chapter_and_overlaps_only_inside_one(profile):
    pages = numbered(f"Title {n}\n{'x' * 80}" for n in range(1, 15))

    def spans(*outline):
        return [(cut.first, cut.last) for cut in cut_document(profile.sizing, "a", pages, outline, 1000)]

    assert spans() == [(1, 8), (8, 14)]
    assert spans(Heading("Title 7", 7, 0), Heading("Title 8", 8, 1)) == [(1, 6), (7, 14)]
    assert spans(Heading("Title 2", 2, 0)) == spans()  # it would leave a volume nearly empty


def test_a_context_with_no_room_for_text_is_refused(desk, tiny):
    desk.add("a.pdf", "text")
    desk.restart(tiny(), context=128)
    with pytest.raises(PrereadError, match=r"a\.pdf cannot be read: volumes of 96 tokens"):
        desk.ask("Who?")
    assert not desk.backend.is_loaded


def test_documents_stay_whole_and_a_change_prefills_only_its_own_volume(desk):
    documents = [desk.add(f"{number}.pdf", str(number) * 90, "y" * 90) for number in range(5)]
    assert names(desk.plan()) == [["0.pdf", "1.pdf"], ["2.pdf", "3.pdf"], ["4.pdf"]]
    assert desk.prefill_ahead() == sum(desk.plan().sizes)
    desk.add("5.pdf", "5" * 90)
    assert desk.prefill_ahead() == desk.plan().volumes[-1].excerpts[-1].cut.tokens
    desk.library.remove_document(documents[0])
    desk.restart()
    assert names(desk.plan()) == [["1.pdf"], ["2.pdf", "3.pdf"], ["4.pdf", "5.pdf"]]
    assert desk.prefill_ahead() == desk.plan().sizes[0]
    assert desk.prefill_ahead() == 0
    chains = [chain_of(desk.library, desk.profile.prompter, desk.backend.fingerprint, v) for v in desk.plan().volumes]
    assert desk.files() == sorted(desk.library.segments.path(link.key) for chain in chains for link in chain.links)


def test_little_memory_makes_smaller_volumes_and_more_does_not_prefill_them_again(
    open_desk, tiny, free_memory, tmp_path
):
    desk = open_desk(tiny(), tmp_path / "own")
    desk.add("a.pdf", *(filler(100, seed) for seed in range(7)))
    assert len(desk.plan().volumes) == 1
    free_memory(desk.profile.estimate(1600).total_bytes)
    desk.restart(tiny())
    assert len(desk.plan().volumes) > 2
    assert max(desk.plan().sizes) <= 1536
    assert desk.prefill_ahead() > 0
    free_memory(16 << 30)
    desk.restart(tiny())
    assert desk.prefill_ahead() == 0
    desk.ask("Who?", only=frozenset([desk.add("b.pdf", "text").id]))
    assert desk.prefill_ahead() < 100


def test_a_volume_that_starts_inside_a_table_has_its_scale_and_head(open_desk, tmp_path):
    desk, rows = open_desk(context=1024), "".join(f"| Plant {n} | {n}.5 | 7 |\n" for n in range(80))
    (tmp_path / "a.md").write_text(f"Costs (in millions)\n\n| Site | 2031 | 2030 |\n|---|---|---|\n{rows}")
    desk.add_paths(tmp_path / "a.md")
    volumes = desk.plan().volumes
    assert len(volumes) > 2
    for volume in volumes[1:]:
        [(_, [page])] = text = text_of(desk.library, volume)
        assert page.with_heading().startswith(
            "[Section 1]\n(in millions)\n\n| Site | 2031 | 2030 |\n|---|---|---|\n| P"
        )
        assert PassageIndex(text).statement([0]).endswith(".5 million; 2030: 7 million.")
        assert volume.tokens <= 768
