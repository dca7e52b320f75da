"""Yes or no, calculations, thinking, loops and second answers. The back end is scripted."""

import numpy as np
import pytest

from preread.answering.asking import CANNOT_THINK
from preread.answering.loops import LOOP_NOTE, looping
from preread.api.results import answer_of
from preread.events import Checking, TextArrived, TextReplaced, ThoughtArrived
from preread.export.markers import with_sources
from preread.library.evidence import Evidence
from preread.library.settings import THINK
from tests.scripted import FACTS

REPORT = """Results (in thousands)

| | 2019 | 2018 | 2017 |
|---|---|---|---|
| Revenue | $6,412 | $5,980 | $5,000 |
| Staff costs | $100 | $275 | $2 |

The loan was $1.5 million. It was drawn on 3 May 2020 and repaid on 2021-06-09.

The tenant shall not sublet the flat. The tenant may keep a dog."""
KINDS = {"find": "find", "confirm": "yes/no", "calculate": "calculate"}
FIRST, SECOND, THIRD = [0, -9, -9], [-9, 0, -9], [-9, -9, 0]


@pytest.fixture
def desk(open_desk, tmp_path):
    desk = open_desk()
    (tmp_path / "report.md").write_text(REPORT)
    desk.add_paths(tmp_path / "report.md")
    desk.backend.takes_steps = True
    return desk


def ask(desk, kind, text, **more):
    desk.backend.understand("fact", KINDS[kind])
    answered = desk.ask(text, max_tokens=500, **more)
    assert desk.library.chats.turns(answered.chat)[-1] == answered.turn
    return answer_of(answered.turn, answered.chat)


def confirm(desk, text, in_volume, on_clause):
    desk.backend.weights |= {"Yes": lambda text: in_volume, " yes": lambda text: on_clause}
    return ask(desk, "confirm", text)


@pytest.mark.parametrize(
    ("question", "weights", "answer"),
    [
        ("May the tenant keep a dog?", FIRST, "Yes. “The tenant may keep a dog.”"),
        ("Can the flat be sublet?", SECOND, "No. “The tenant shall not sublet the flat.”"),
        ("Darf der Mieter einen dog haben, und ist das erlaubt?", FIRST, "Ja. “The tenant may keep a dog.”"),
    ],
)
def test_yes_or_no_opens_the_answer_and_the_clause_is_quoted(desk, question, weights, answer):
    found = confirm(desk, question, weights, weights)
    assert found.answer == answer
    assert found.stated
    assert {claim.verdict for claim in found.claims} == {"cited"}
    assert [citation.quote for citation in found.citations] == [answer.partition("“")[2][:-1]]


def test_a_silent_document_gets_neither_yes_nor_no(desk):
    found = confirm(desk, "May the tenant smoke?", [-9, -1, -2], THIRD)
    assert found.answer == "The documents do not say."
    assert not found.stated
    assert found.citations == []


def test_documents_that_hold_the_words_of_the_question_are_never_called_silent(desk):
    found = confirm(desk, "My poodle is very quiet. May the tenant keep a dog?", [-9, -1, -2], THIRD)
    assert found.stated
    assert [claim.verdict for claim in found.claims] == ["unsupported", "cited"]


@pytest.mark.parametrize("on_clause", [[0, -2, -9], [0, -0.5, -9], [-9, -2, 0]])
def test_a_no_that_its_clause_does_not_bear_out_is_marked(desk, on_clause):
    found = confirm(desk, "May the tenant keep a dog?", [-14, 0, -9], on_clause)
    assert found.answer.startswith("No.")
    assert [claim.verdict for claim in found.claims] == ["unsupported", "cited"]


@pytest.mark.parametrize(
    ("question", "expression", "line", "value", "unit"),
    [
        (
            "How did revenue change from 2018 to 2019?",
            "6,412 - 5,980",
            "**$432 thousand** = $6,412 − $5,980",
            432,
            "$ thousand",
        ),
        (
            "By what percentage did revenue grow in 2018?",
            "(5,980 - 5,000) / 5,000 * 100",
            "**19.6%** = ($5,980 − $5,000) ÷ $5,000 × 100",
            19.6,
            "%",
        ),
        (
            "Average staff costs in 2018 and 2017?",
            "(275 + 2) / 2",
            "**$138.5 thousand** = ($275 + $2) ÷ 2",
            138.5,
            "$ thousand",
        ),
        ("Staff costs over revenue in 2017?", "2 / 5,000", "**0.0004 (0.04%)** = $2 ÷ $5,000", 0.0004, ""),
        (
            "Revenue in 2019 less the loan?",
            "6,412 - $1.5 million",
            "**$4,912 thousand** = $6,412 thousand − $1.5 million",
            4912,
            "$ thousand",
        ),
        (
            "How long was the loan drawn?",
            "2021-06-09 - 3 May 2020",
            "**402 days** = 2021-06-09 − 3 May 2020",
            402,
            "days",
        ),
    ],
)
def test_code_works_the_expression_out_and_cites_each_operand(desk, question, expression, line, value, unit):
    desk.backend.completions[""] = f"{expression} = 999"
    found = ask(desk, "calculate", question)
    assert found.answer.splitlines()[0] == line
    assert [(each.value, each.unit) for each in found.calculations] == [(pytest.approx(value), unit)]
    assert [claim.verdict for claim in found.claims] == ["cited"] * 3


def test_an_operand_is_listed_with_its_scale_row_and_column(desk):
    desk.backend.completions[""] = "100 - 275"
    found = ask(desk, "calculate", "What was the change in staff costs from 2018 to 2019?")
    assert found.answer.splitlines()[2:] == ["- $100 thousand: Staff costs, 2019", "- $275 thousand: Staff costs, 2018"]
    assert found.calculations[0].expression == "100 - 275"


@pytest.mark.parametrize(
    ("expression", "verdict"),
    [("1.5 - 740", "unsupported"), ("(740 + 1.5) / 2", "unsupported"), ("1.5 / 740", "cited"), ("740 - 630", "cited")],
)
def test_millions_are_not_added_unmarked_to_a_cell_of_unknown_scale(desk, tmp_path, expression, verdict):
    (tmp_path / "fleet.md").write_text("| | North | South |\n|---|---|---|\n| Fleet loan | 740 | 630 |")
    desk.add_paths(tmp_path / "fleet.md")
    desk.backend.completions[""] = expression
    assert ask(desk, "calculate", "How does the loan compare?").claims[0].verdict == verdict


@pytest.mark.parametrize(
    ("expression", "verdict"),
    [
        ("471 + -219", "unsupported"),
        ("830 - 471", "unsupported"),
        ("(830 - 471) / 830", "unsupported"),
        ("(830 + 471) / 2", "unsupported"),
        ("830 - (-471)", "cited"),
        ("471 - 219", "cited"),
        ("(830 - 471 - 219) / 3", "cited"),
    ],
)
def test_a_sign_that_is_lost_from_one_figure_of_a_row_is_marked(desk, tmp_path, expression, verdict):
    (tmp_path / "cash.md").write_text("| | North | South | West |\n|---|---|---|---|\n| Cash | (471) | -219 | 830 |")
    desk.add_paths(tmp_path / "cash.md")
    desk.backend.completions[""] = expression
    found = ask(desk, "calculate", "How does the cash compare?")
    assert found.claims[0].verdict == verdict
    assert "- −471: Cash, North" in found.answer.splitlines()


def test_a_calculation_over_another_year_than_was_asked_is_marked(desk):
    desk.backend.completions[""] = "5,980 - 5,000"
    found = ask(desk, "calculate", "How did revenue change from 2018 to 2019?")
    assert found.claims[0].verdict == "unsupported"


@pytest.mark.parametrize(
    "expression", ["6,412 - 7,777", "6,412", "6,412 / 6,412", "__import__('os')", "6,412 ** 5,980", "6,412 / 0", ""]
)
def test_an_expression_that_is_invented_or_no_arithmetic_is_never_worked_out(desk, expression):
    desk.backend.completions[""] = expression
    found = ask(desk, "calculate", "How did revenue change?")
    assert found.calculations == []
    assert found.answer == "The documents do not say."


def test_the_expression_is_tried_again_with_the_whole_volume_in_view(desk):
    desk.backend.corrections["arithmetic expression"] = "6,412 - 5,980 = 1"
    assert ask(desk, "calculate", "How did revenue change?").calculations[0].value == 432


@pytest.mark.parametrize("second", ["The tenant shall not sublet the flat.", "The documents do not say."])
def test_a_contradicted_answer_is_written_again_and_the_better_is_kept(desk, second):
    first = "The tenant shall sublet the flat."
    desk.backend.replies[""], desk.backend.corrections["contradicts"] = first, second
    desk.backend.weights[" true"] = lambda text: SECOND if first in text else THIRD
    found, is_better = ask(desk, "find", "What about subletting?"), "sublet" in second
    assert found.answer == (second if is_better else first)
    assert found.claims[0].contradicted_by == ([] if is_better else [0])
    assert [event.text for event in desk.events if isinstance(event, TextReplaced)] == [second] * is_better
    assert "Context: The tenant shall not sublet the flat." in desk.backend.opened[-1].message


def test_a_contradiction_is_shown_with_its_passage_and_is_stored(desk):
    desk.backend.replies[""] = "The tenant shall sublet the flat."
    desk.backend.weights |= {" true": lambda text: SECOND, " find": lambda text: FIRST}
    turn = desk.ask("What about subletting?", max_tokens=99).turn
    assert with_sources(turn).startswith("The tenant shall sublet the flat. [contradicted by [1]]\n\n[1] report.md")
    assert Evidence.from_json(turn.evidence.to_json()) == turn.evidence


@pytest.mark.parametrize("volumes", [1, 5])
def test_no_model_is_asked_to_verify_before_the_text_has_streamed(open_desk, tmp_path, volumes):
    desk, judged = open_desk(None, tmp_path / "own", context=1024), []
    for number in range(volumes):
        desk.add(f"{number}.pdf", "Words. " * 60, FACTS[number])
    entailment = lambda pairs: judged.append(pairs) or np.array([[1, 0]], np.float32)  # noqa: E731
    object.__setattr__(desk.session, "entailment", entailment)
    desk.backend.replies["boiler"] = "In March the boiler was inspected. It was inspected in March."
    events = [(type(event), len(judged)) for event in desk.asking("When was the boiler inspected?", max_tokens=99)]
    assert {count for kind, count in events if kind is TextArrived} == {0}
    assert [kind for kind, _ in events].count(Checking) == 2
    assert len(judged) == 2


def test_sentences_that_were_stopped_before_their_check_say_so(desk):
    desk.backend.weights[" find"] = lambda text: FIRST
    desk.backend.replies[""] = "The tenant may keep a dog. The tenant shall not sublet the flat."
    work = desk.asking("What may the tenant do?", max_tokens=99)
    next(event for event in work if event == Checking(2, 2))
    work.close()
    [turn] = desk.library.chats.turns(desk.library.chats.of(desk.collection.id)[0].id)
    assert with_sources(turn).startswith(
        "The tenant may keep a dog. [1] The tenant shall not sublet the flat. [not checked]"
    )


def test_a_thought_goes_before_the_answer_and_stays_out_of_it_and_of_the_next_turn(desk):
    desk.backend.can_think, desk.backend.thought = True, "Hmm, pets."
    desk.backend.replies[""] = "The tenant may keep a dog."
    assert ask(desk, "find", "Which pets?").thinking == ""
    desk.library.settings.set(THINK, True)
    found = ask(desk, "find", "Which pets?")
    assert found.thinking == "".join(event.text for event in desk.events if isinstance(event, ThoughtArrived))
    assert found.thinking == "Hmm, pets."
    assert found.answer == "The tenant may keep a dog."
    assert "Hmm, pets." in desk.backend.opened[-1].message
    assert "Hmm" not in desk.prompt(desk.ask("And cats?", chat=found.chat, think=False))


def test_a_thought_has_a_budget_and_a_model_that_cannot_think_says_so(desk):
    assert ask(desk, "find", "Which pets?", think=True).warnings == [CANNOT_THINK]
    desk.backend.can_think, desk.backend.thought = True, "".join(map(str, range(999)))
    assert len(ask(desk, "find", "Which pets?", think=True).thinking) == 512


def test_a_loop_ends_the_answer_with_a_note(desk):
    desk.backend.replies[""] = "The tenant may keep a dog.\n" * 51
    found = ask(desk, "find", "Which pets?")
    assert found.answer.count("dog") < 7
    assert found.finish == "complete"
    assert found.warnings == desk.notices == [LOOP_NOTE]


def test_a_numbered_list_can_loop_and_a_tables_equal_cells_do_not():
    assert looping("".join(f"{n}. The tenant may keep a dog or a cat at home.\n" for n in range(9)))
    assert not looping("| Rent | " + "0 | " * 20)
