"""One answer comes from several volumes: scope, quotes, totals, comparisons, summaries. The back end is scripted."""

import threading

import pytest

from preread.answering.answer import STOPPED_EARLY, not_found
from preread.answering.intent import Length
from preread.answering.lengths import is_full
from preread.api.results import answer_of
from preread.errors import Cancelled, PrereadError
from preread.events import Composing, Consulting, LongJob, Quoted, TextArrived, TextReplaced
from preread.export.markers import coverage
from tests.pdfs import filler
from tests.scripted import FACTS

NAMES, ALONE, LENGTH, LINE, ONLY = "A folder holds", "The last question", "The length", "adds up one", "The months"
MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August", "September", "October"]
MONTHS += ["November", "December"]


def write(desk, name, text):
    (desk.folder / name).write_text(text, "utf-8")
    return desk.add_paths(desk.folder / name)[-1].document


def padding(seed, words=150):
    return " ".join(f"{filler(10, 100 * seed + n).capitalize()}." for n in range(words // 10))


def ask(desk, text, reach="fact", kind="find", **more):
    desk.backend.understand(reach, kind)
    answered = desk.ask(text, **{"max_tokens": 400} | more)
    shown = ""
    for event in desk.events:
        shown = event.text if isinstance(event, TextReplaced) else shown
        shown += event.text if isinstance(event, TextArrived) else ""
    assert answered.turn.answer.endswith(shown.strip())
    assert desk.library.chats.turns(answered.chat)[-1] == answered.turn
    desk.last = answered
    return answer_of(answered.turn, answered.chat)


def cited(answer, claim=None):
    indices = range(len(answer.citations)) if claim is None else answer.claims[claim].citations
    return [(answer.citations[at].file, answer.citations[at].quote) for at in indices]


@pytest.fixture
def empty(open_desk):
    desk = open_desk(context=2048)
    desk.backend.takes_steps = True
    desk.backend.weights[" true"] = lambda text: [-9, -9, 0]
    desk.backend.weights[" missing"] = lambda text: [0, -9] if "do not say" in text else [-9, 0]
    return desk


@pytest.fixture
def desk(empty):
    for number, fact in enumerate(FACTS):
        write(empty, f"{number}.txt", f"{padding(number)}\n\n{fact}")
    assert len(empty.plan().volumes) == len(FACTS)
    return empty


def test_one_answer_is_composed_over_the_quotes_of_several_volumes(desk):
    write(desk, "5.txt", f"{padding(5)}\n\nThe harbour crane was painted by Kranbau.")
    desk.backend.composed["Kranbau"] = f"{FACTS[2]} The harbour crane was painted by Kranbau."
    answer = ask(desk, "Who painted the harbour crane, and how many tonnes does it lift?")
    assert answer.answer == desk.backend.composed["Kranbau"]
    assert cited(answer) == [("2.txt", FACTS[2]), ("5.txt", "The harbour crane was painted by Kranbau.")]
    assert answer.volumes.read == 2
    assert [event.notes[0].citations[0].file for event in desk.events if isinstance(event, Quoted)] == [
        "2.txt",
        "5.txt",
    ]
    assert FACTS[2] in desk.prompt(desk.last)
    assert not any(volume.is_open for volume in desk.backend.opened + desk.backend.bare)


def test_a_name_on_the_best_page_leads_to_the_page_about_it(desk):
    write(desk, "5.txt", f"The opera Nachtflug was composed by Ilse Varga.\n\n{padding(5)}")
    write(desk, "6.txt", f"Ilse Varga\n\nShe grew up on a farm near Graz and died there.\n\n{padding(6)}")
    ask(desk, "What is the home town of the person who composed the opera Nachtflug?")
    assert "near Graz" in desk.backend.bare[0].message
    assert len(desk.backend.opened) == 2


@pytest.mark.parametrize("is_one_volume", [False, True])
def test_where_documents_disagree_it_says_so_and_cites_both(empty, is_one_volume):
    for number, days in enumerate((25, 28)):
        write(
            empty, f"{number}.txt", f"Staff get {days} days of holiday.\n\n{'' if is_one_volume else padding(number)}"
        )
    empty.backend.replies["holiday"] = empty.backend.composed["holiday"] = "Staff get 25 days of holiday."
    answer = ask(empty, "How much holiday do staff get?")
    assert answer.volumes.total == 2 - is_one_volume
    assert "The documents differ on this:" in answer.answer
    assert cited(answer, -1) == [("1.txt", "Staff get 28 days of holiday.")]


def test_the_bill_of_another_month_is_no_disagreement(empty):
    for month, due in (("May", 25), ("June", 28)):
        write(empty, f"{due}.txt", f"Bill for {month}\n\nThe amount due is ${due}.")
    empty.backend.replies["Bill"] = "The amount due is $28."
    assert ask(empty, "What is the amount due in June?").answer == "The amount due is $28."


def test_quotes_that_overflow_are_weighed_in_rounds(empty):
    for number in range(30):
        write(
            empty, f"{number}.txt", f"The pump of hall {number} was {'replaced' if number == 17 else 'seen'} in 2020."
        )
    empty.backend.composed["hall 17"] = "The pump of hall 17 was replaced in 2020."
    answer = ask(empty, "Which hall has a pump?", "every")
    rounds = [event.count for event in empty.events if isinstance(event, Composing)]
    assert rounds[0] > 1
    assert rounds[-1] == 1
    assert cited(answer) == [("17.txt", "The pump of hall 17 was replaced in 2020.")]
    assert all(len(each.message) < 2048 for each in empty.backend.bare)
    assert all(any(f"hall {n} " in each.message for each in empty.backend.bare) for n in range(30))


def statements(desk, line="Amount due: ${}", pad=40):
    write(desk, "cake.txt", "A cake costs $6.50 in total.")
    for number, month in enumerate(MONTHS, start=1):
        due = line.format(f"{100 + number}.10")
        write(desk, f"s{number}.md", f"Statement for {month} 2025\n\nGas: $7.00\n\n{due}\n\n{padding(number, pad)}")
    desk.backend.completions |= {"cake.txt": "none", LINE: line.format("101.10"), ONLY: "none"}


@pytest.mark.parametrize("line", ["Amount due: ${}", "| | Sum |\n|---|---|\n| Amount due | ${} |"])
def test_a_total_is_one_figure_with_each_operand_cited(empty, line):
    statements(empty, line)
    answer = ask(empty, "What is the total over all statements?", "total", "calculate")
    assert answer.volumes.read > 2
    assert answer.answer.startswith("**$1,279.20** = $101.10 + $102.10 + ")
    assert [(each.value, each.unit) for each in answer.calculations] == [(1279.2, "$")]
    assert [file for file, _ in cited(answer, 0)] == [f"s{number}.md" for number in range(1, 13)]
    assert all(f"{100 + number}.10" in cited(answer, number)[0][1] for number in range(1, 13))
    assert answer.warnings == ["No figure was taken from cake.txt."]


def test_a_total_in_one_volume_takes_every_document_too(open_desk):
    desk = open_desk()
    desk.backend.takes_steps = True
    statements(desk, pad=0)
    answer = ask(desk, "What is the mean of the statements?", "average", "calculate")
    assert answer.volumes.total == 1
    assert answer.calculations[0].value == 106.6


def test_a_sum_that_turns_out_to_span_documents_is_made_again_over_all(open_desk):
    desk = open_desk()
    desk.backend.takes_steps = True
    statements(desk, pad=0)
    desk.backend.completions["one expression"] = "101.10 + 102.10 + 103.10"
    desk.backend.corrections["arithmetic"] = "101.10 + 102.10 + 103.10"
    assert ask(desk, "What amount was due in the year?", "fact", "calculate").calculations[0].value == 1279.2


@pytest.mark.parametrize(
    ("limits", "value", "verdict"),
    [
        ("January; February; March", 306.3, "cited"),
        ("2025; May; June", 211.2, "cited"),
        ("Acme", 1279.2, "unsupported"),
    ],
)
def test_a_total_keeps_to_its_months_or_is_marked(empty, limits, value, verdict):
    statements(empty)
    empty.backend.completions[ONLY] = limits
    answer = ask(empty, "What was due then?", "total", "calculate")
    assert answer.calculations[0].value == value
    assert answer.claims[0].verdict == verdict


@pytest.mark.parametrize(
    ("texts", "value", "verdict"),
    [
        (["Due: $10.00\n\nOf that, in the north\n\nDue: $3.00", "Due: $4.00"], 17, "unsupported"),
        (["3 June Due $10.00\n\n9 June Due $3.00", "1 July Due $4.00"], 17, "cited"),
        (["Due: $10.00", "Due: -$4.00", "Due: ($1.00)"], 5, "cited"),
        (["Due: $10.00\n\nSlip\n\nDue: $10.00", "Due: $10.00"], 20, "cited"),
        (["Due: $10.00", "This is the bill for the café, in euros.\n\nDue: €4.00"], 14, "unsupported"),
        (["Due: $10.00", "Das ist der Betrag, und er ist für die Miete.\n\nDue: $1.250"], 1260, "cited"),
    ],
)
def test_a_total_minds_signs_repeats_units_and_separators(empty, texts, value, verdict):
    for number, text in enumerate(texts):
        write(empty, f"{number}.txt", text)
    empty.backend.completions |= {LINE: "Due: $10.00", ONLY: "none"}
    answer = ask(empty, "What is due altogether?", "total", "calculate")
    assert answer.calculations[0].value == value
    assert answer.claims[0].verdict == verdict


@pytest.mark.parametrize(("counts", "value", "verdict"), [([-9, 0], 1279.2, "cited"), ([0, -9], 1285.7, "unsupported")])
def test_a_figure_from_an_unrelated_file_is_left_out_or_marked(empty, counts, value, verdict):
    statements(empty)
    empty.backend.completions["cake.txt"] = "A cake costs $6.50 in total."
    empty.backend.weights[" yes"] = lambda text: counts
    answer = ask(empty, "What is the total over all statements?", "total", "calculate")
    assert answer.calculations[0].value == value
    assert answer.claims[0].verdict == verdict
    assert "cake.txt" in answer.warnings[0]


def test_one_file_may_hold_a_statement_on_each_page(empty):
    pages = (f"Statement for {month} 2025\nAmount due: $10.00\n{padding(n, 60)}" for n, month in enumerate(MONTHS))
    empty.add("year.pdf", *pages)
    empty.backend.completions |= {LINE: "Amount due: $10.00", ONLY: "none"}
    answer = ask(empty, "What is the total over all statements?", "total", "calculate")
    assert answer.volumes.read > 2
    assert answer.calculations[0].value == 120
    assert [answer.citations[at].page for at in answer.claims[0].citations] == list(range(1, 13))


def test_a_total_that_was_stopped_is_marked(empty):
    statements(empty)
    empty.backend.understand("total", "calculate")
    work = empty.asking("What is the total over all statements?", enough=(enough := threading.Event()))
    next(event for event in work if isinstance(event, Consulting) and event.number == 3)
    enough.set()
    turn = list(work)[-1].turn
    assert turn.finish == "stopped"
    assert turn.evidence.claims[0].verdict == "unsupported"


@pytest.fixture
def leases(desk):
    for name, rent, pet in (("alder", 950, "may"), ("birch", 1200, "must not")):
        text = f"The rent is ${rent} a month.\n\nThe tenant {pet} keep a dog.\n\n{padding(9)}"
        write(desk, f"{name}-lease.txt", text)
    desk.backend.completions[NAMES] = "Alder lease; Birch lease; on rent"
    return desk


def test_a_comparison_has_both_sides_even_if_the_model_gives_one(leases):
    leases.backend.composed["950"] = "The rent is $950 a month."
    answer = ask(leases, "How do the Alder lease and the Birch lease differ on rent?", "compare")
    assert answer.scope == ["alder-lease.txt", "birch-lease.txt"]
    assert cited(answer) == [
        ("alder-lease.txt", "The rent is $950 a month."),
        ("birch-lease.txt", "The rent is $1200 a month."),
    ]
    assert answer.volumes.read == 2


def test_an_open_comparison_lists_every_difference_and_nothing_that_is_shared(leases):
    leases.backend.composed["950"] = "The rent is $950 a month."
    answer = ask(leases, "How do the Alder lease and the Birch lease differ?", "compare")
    assert sorted(quote for _, quote in cited(answer)) == [
        *("The rent is $1200 a month.", "The rent is $950 a month."),
        *("The tenant may keep a dog.", "The tenant must not keep a dog."),
    ]


@pytest.mark.parametrize(("name", "verdict"), [("alder-lease.txt", "cited"), ("birch-lease.txt", "unsupported")])
def test_what_is_said_of_a_document_must_hold_in_that_one(leases, name, verdict):
    leases.backend.weights[" true"] = lambda text: [0, -9, -9]
    leases.backend.composed["950"] = f"In {name} the rent is $950 a month."
    answer = ask(leases, "How do the Alder lease and the Birch lease differ on rent?", "compare")
    assert answer.claims[0].verdict == verdict


@pytest.fixture
def manual(desk):
    chapters = (f"# Chapter {n}\n\nValve {n}{n} opens at dawn. {padding(n, 200)}" for n in range(1, 5))
    write(desk, "manual.md", "\n\n".join(chapters))
    desk.backend.replies |= {f"Valve {n}{n}": f"Valve {n}{n} opens at dawn. {FACTS[0]}" for n in range(1, 5)}
    desk.backend.composed["Valve 33"] = "Valve 33 opens at dawn. It is so. It is not."
    desk.backend.completions |= {NAMES: "handbook; chapter 3", LENGTH: "1 sentence"}
    return desk


def test_a_summary_of_a_chapter_consults_and_cites_only_that_and_has_its_length(manual):
    answer = ask(manual, "Summarise chapter 3 in one sentence.", "summary")
    assert answer.answer == "Valve 33 opens at dawn."
    assert answer.scope == ["manual.md, Chapter 3"]
    assert [(run.file, run.first, run.last) for run in answer.read] == [("manual.md", 3, 3)]
    assert all("Valve 33" in volume.documents for volume in manual.backend.opened)
    assert coverage(manual.last.turn.evidence).startswith("Asked of manual.md, Chapter 3. Read 1 of 9 pages")


@pytest.mark.parametrize(
    ("said", "numbers"),
    [("chapters 1 and 3", [1, 3]), ("chapters 2-4", [2, 3, 4]), ("Chapter 1, 2, and 4", [1, 2, 4])],
)
def test_several_chapters_may_be_named_at_once(manual, said, numbers):
    manual.backend.completions[NAMES] = said
    assert ask(manual, f"Summarise {said}", "summary").scope == [f"manual.md, Chapter {n}" for n in numbers]


def test_a_summary_of_a_file_leaves_out_its_neighbours_in_the_volume(open_desk):
    desk = open_desk()
    desk.backend.takes_steps = True
    for number in (0, 1):
        write(desk, f"{number}.txt", f"{FACTS[number]} {padding(number)}")
    desk.backend.replies["boiler"] = f"{FACTS[0]} {FACTS[1]}"
    desk.backend.composed["lease"] = f"{FACTS[1]} {FACTS[0]}"
    answer = ask(desk, "Summarise 1.txt", "summary", "summary")
    assert FACTS[0] not in desk.backend.bare[0].message
    assert answer.answer == FACTS[1]  # and no longer than what was gathered
    assert cited(answer) == [("1.txt", FACTS[1])]


def test_a_parts_summary_is_kept_and_goes_with_its_document(desk):
    desk.backend.replies |= {fact: fact for fact in FACTS}
    desk.backend.composed[FACTS[1]] = " ".join(FACTS)
    first = ask(desk, "Summarise these.", "summary")
    assert cited(first) == [(f"{number}.txt", fact) for number, fact in enumerate(FACTS)]
    desk.library.documents.rename(desk.plan().documents[0], "boiler.txt")
    assert cited(ask(desk, "Sum them up.", "summary")) == [("boiler.txt", FACTS[0]), *cited(first)[1:]]
    assert len(desk.backend.opened) == len(FACTS)
    desk.library.remove_document(desk.plan().documents[4], with_chats=True)
    desk.library.purge()
    assert [path for path in desk.library.folder.rglob("*") if path.is_file() and b"Cremona" in path.read_bytes()] == []


def test_a_chapter_that_is_not_there_is_not_answered_from_the_others(manual):
    manual.backend.completions[NAMES] = "chapter 12"
    with pytest.raises(PrereadError, match="No chapter 12 was found"):
        ask(manual, "Summarise chapter 12", "summary")
    assert "“chapter 12” was not found" in ask(manual, "When does it open in chapter 12?").warnings[0]


@pytest.mark.parametrize("said", ["chapter 2", "0.txt; pages 9-", "handbook", "", "; ;; on ", "\x00"])
def test_what_the_model_names_counts_only_if_the_question_does(manual, said):
    manual.backend.completions[NAMES] = said
    assert ask(manual, "When does valve 33 open?").scope == []


def test_absence_from_a_scope_says_how_much_that_was_and_widening_finds_it(manual):
    manual.backend.replies = manual.backend.composed = {"plums": FACTS[3]}
    question = "According to chapter 3, what does the orchard grow?"
    assert ask(manual, question).answer == not_found(1, 9)
    widened = ask(manual, question, widened=True)
    assert widened.scope == []
    assert cited(widened) == [("3.txt", FACTS[3])]


def test_a_follow_up_is_routed_as_it_would_be_asked_alone(desk):
    first = ask(desk, "What was inspected in March?")
    desk.backend.completions[ALONE] = "Where was the violin made?"
    answer = ask(desk, "And the instrument?", chat=first.chat)
    assert answer.understood_as == "Where was the violin made?"
    assert answer.read[-1].file == "4.txt"
    desk.backend.completions[ALONE] = "Where was it made in 1720?"
    assert ask(desk, "And where?", chat=first.chat).understood_as == "And where?"


def test_a_first_question_to_one_volume_takes_one_step(empty):
    for number, fact in enumerate(FACTS):
        write(empty, f"{number}.txt", fact)
    empty.backend.replies["lease"] = FACTS[1]
    ask(empty, "When does the lease in 1.txt end?")
    assert len(empty.backend.steps) == 1


@pytest.mark.parametrize("weights", [[-9, -3, -3, -3, -3, -0.7], [-20, -9, -9, -9, -9, -8]])
def test_a_small_model_that_is_not_sure_asks_for_a_fact(desk, weights):
    desk.backend.takes_steps = False
    desk.backend.weights[" fact"] = lambda text: weights
    assert desk.ask("Where was the violin made?").turn.evidence.volumes_read == 1


@pytest.mark.parametrize("is_soft", [True, False])
def test_stop_keeps_what_there_is_and_continue_finishes_all_of_it(desk, is_soft):
    desk.backend.understand("summary")
    desk.backend.replies |= {fact: fact for fact in FACTS}
    desk.backend.composed |= {FACTS[4]: " ".join(FACTS), FACTS[1]: " ".join(FACTS[:2])}
    work = desk.asking("Summarise these.", max_tokens=400, enough=(enough := threading.Event()))
    next(event for event in work if isinstance(event, Consulting) and event.number == 3)
    enough.set()
    stopped = list(work)[-1] if is_soft else work.throw(Cancelled())
    listed = f"{STOPPED_EARLY}\n\n- 0.txt: “{FACTS[0]}”\n- 1.txt: “{FACTS[1]}”"
    assert stopped.turn.answer == (" ".join(FACTS[:2]) if is_soft else listed)
    assert stopped.turn.finish == "stopped"
    assert stopped.turn.evidence.pages_read == 2
    answer = ask(desk, "Summarise these.", "summary", chat=stopped.chat, replaces=0, continues=True)
    assert answer.answer == " ".join(FACTS)
    assert answer.finish == "complete"
    assert len(desk.backend.opened) == len(FACTS)


def test_a_composed_answer_that_was_cut_is_written_on(desk):
    desk.backend.replies |= {fact: fact for fact in FACTS}
    desk.backend.composed[FACTS[1]] = " ".join(FACTS)
    cut = ask(desk, "Summarise these.", "summary", max_tokens=45)
    assert cut.finish == "length"
    answer = ask(desk, "Summarise these.", "summary", chat=cut.chat, replaces=0, continues=True)
    assert answer.answer == " ".join(FACTS)
    assert not any(isinstance(event, TextReplaced) for event in desk.events)


def test_a_long_job_is_announced_before_any_work(desk):
    desk.backend.token_s = 0.1
    desk.backend.understand("every")
    work = desk.asking("Which mention a crane?", asks_first=True)
    assert next(work) == LongJob(5, pytest.approx(0.1 * sum(desk.plan().sizes)))
    with pytest.raises(Cancelled):
        next(work)
    assert desk.backend.opened == []
    assert desk.ask("Which mention a crane?").turn.evidence.volumes_read == 5


@pytest.mark.parametrize(
    ("text", "piece", "length", "expected"),
    [
        ("The mill stands. It is a very old one.", " Then", Length(2, "sentence"), True),
        ("The mill stands. It is a very old one", " and", Length(2, "sentence"), False),
        ("The mill was sold to Dr.", " Roth", Length(1, "sentence"), False),
        ("The mill costs 3.", "5", Length(1, "sentence"), False),
        ("The mill stands by the river.", " It", Length(6, "word"), True),
        ("Points:\n- The mill\n- The flood\n", "-", Length(2, "point"), True),
        ("Points:\n- The mill\n", "-", Length(2, "point"), False),
        ("磨坊建于春天的河边。", "它", Length(1, "sentence"), True),
    ],
)
def test_a_summary_ends_behind_a_whole_sentence(text, piece, length, expected):
    assert is_full(text, piece, length) == expected


def test_two_versions_in_one_volume_are_compared_however_their_sentences_are_cut(open_desk):
    desk = open_desk(context=16384)
    desk.backend.takes_steps = True
    first, second = "The tenant shall keep the garden in good order", "and shall sweep the path in every winter."
    write(desk, "old.txt", f"The rent is $950 a month.\n\n{first} {second}\n\n{padding(9)}")
    write(desk, "new.txt", f"The rent is $9500 a month.\n\n{first};\n\n{second.capitalize()}\n\n{padding(9)}")
    desk.backend.completions[NAMES] = "two versions"
    desk.backend.composed["950"] = "The rent is $950 a month."
    answer = ask(desk, "How do the two versions differ?", "compare")
    assert len(desk.plan().volumes) == 1
    assert sorted(cited(answer)) == [
        ("new.txt", "The rent is $9500 a month."),
        ("old.txt", "The rent is $950 a month."),
    ]
    assert answer.warnings == []


def test_one_sentence_names_the_other_version_even_if_it_was_taken_for_a_summary(open_desk):
    desk = open_desk()
    desk.backend.takes_steps = True
    for name, years in (("old.txt", "three"), ("new.txt", "five")):
        write(desk, name, f"The duties survive for {years} years after the end.")
    desk.backend.replies["duties"] = "The duties survive for three years after the end."
    answer = ask(desk, "How long do the duties survive?", "fact", "summary")
    assert "The documents differ on this:" in answer.answer
