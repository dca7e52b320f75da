import pytest

from preread.backends.local import heads
from preread.documents.text import Page
from preread.library.settings import FOCUS
from preread.retrieval.focus import relevance
from preread.retrieval.index import PassageIndex
from preread.shipped import resource
from tests.tiny import KINDS, assert_greedy, stock_model

PAGES = [
    "The mill ground 300 tons in 2020. The river froze that winter. Barges came from upstream farms.",
    "The school opened in 2021. Pupils walked there daily. A bell rang at noon. Nobody was ever late.",
    "The bridge was painted green. Swans nested below it. Anglers stood on top. The mill ground 450 tons in 2021.",
]


def focus_of(desk, answered):
    prompt = desk.profile.prompter.tokenizer.decode(answered.exchanges[0].prompt_ids[desk.tokens() :])
    return prompt.partition("Context: ")[2].partition("\n\nQuestion: ")[0]


@pytest.mark.parametrize("family", [*KINDS, "mistral-sliding"])
def test_the_key_sentence_is_said_again_behind_the_whole_document(open_desk, tiny, family):
    desk = open_desk(tiny(family))
    desk.add("a.pdf", *PAGES)
    desk.prepare()
    answered = desk.ask("Which swans nested below the bridge?")
    assert "Swans nested below it." in focus_of(desk, answered)
    assert list(answered.exchanges[0].prompt_ids[: desk.tokens()]) == desk.document_ids()
    assert_greedy(stock_model(tiny(family)), answered)
    plain = desk.ask("Which swans nested below the bridge?", focus=False)
    assert focus_of(desk, plain) == ""
    assert plain.turn.stats.focus_tokens == 0
    assert plain.turn.stats.focus_s == 0
    assert answered.turn.stats.prefilled_tokens - plain.turn.stats.prefilled_tokens == answered.turn.stats.focus_tokens


@pytest.mark.parametrize(
    ("question", "earlier", "page"),
    [
        ("Where is it situated?", ("Which one is older?", "The abbey."), 1),
        ("Where is it situated?", ("Which one is newer?", "The castle."), 2),
        ("Which river has the castle been situated on?", ("Which one is older?", "The abbey."), 2),
    ],
)
def test_a_short_follow_up_stays_on_the_page_that_the_chat_is_about(question, earlier, page):
    texts = [
        "The abbey dates from 1120. Monks brew there. Bells ring daily. Guests come in May. It is situated on a hill.",
        "The castle dates from 1610. Guards live there. Flags fly daily. Tours run in June. It is situated on a river.",
    ]
    index = PassageIndex((("a.txt", tuple(Page(n, str(n), text) for n, text in enumerate(texts, start=1))),))
    best = index.passages[relevance(index, question, [earlier], None).argmax()]
    assert best.parts[0].page.number == page
    assert "situated" in best.text


def test_the_setting_turns_it_off_and_several_documents_are_named(desk):
    desk.add("a.pdf", *PAGES)
    desk.add("b.pdf", "The orchard sells cider.")
    assert "(b.pdf) The orchard sells cider." in focus_of(desk, desk.ask("Which orchard sells cider?"))
    desk.library.settings.set(FOCUS, False)
    assert focus_of(desk, desk.ask("Which orchard sells cider?")) == ""


def test_focus_gives_way_where_the_context_is_full(desk, tiny):
    desk.add("a.pdf", *PAGES)
    context = len(desk.ask("Was the bridge green?", focus=False).exchanges[0].prompt_ids) + 8 + 10
    desk.restart(tiny(), context=context, reserve=64)
    answered = desk.ask("Was the bridge green?")
    assert focus_of(desk, answered) == ""
    assert len(answered.turn.answer_ids) == 8


@pytest.mark.real_checks
def test_heads_are_calibrated_once_for_a_model(desk, monkeypatch, tiny):
    desk.engine()
    monkeypatch.setattr(heads, "_calibrate", lambda *_: 1 / 0)
    desk.restart()
    desk.engine()
    desk.restart(tiny(seed=1))
    with pytest.raises(ZeroDivisionError):
        desk.engine()


def test_with_real_weights_it_finds_other_words_and_follow_ups_and_leaves_the_whole_alone(open_desk, smol):
    desk = open_desk(smol)
    desk.add_paths(resource("sample.pdf"))
    assert "lasts about four years" in focus_of(
        desk, desk.ask("What is the lifespan of the accumulator?", max_tokens=1)
    )
    for question in ("Summarise the warranty and the care.", "Who painted the Mona Lisa?"):
        assert focus_of(desk, desk.ask(question, max_tokens=1)) == ""
    answered = desk.ask("Where is the service centre?", max_tokens=30)
    assert [(c.file, c.page, c.quote) for c in answered.turn.evidence.citations] == [
        ("sample.pdf", 3, "Returns are\nhandled by the service centre in Rotterdam.")
    ]
    desk.add("mill.pdf", *PAGES)
    first = desk.ask("How many tons did the mill grind in 2020?", max_tokens=20)
    assert focus_of(desk, desk.ask("And in 2021?", chat=first.chat, max_tokens=1)).endswith("450 tons in 2021.")
