"""Primers, choices and thoughts on a real engine with tiny random weights."""

import shutil
from itertools import islice

import pytest

from preread.backends.protocol import Message
from tests.desk import finish

PRIMER = "cat => pet\nowl => wild\n"


def afresh(desk, ids):
    return desk.engine().step(desk.engine().new_cache([], 2048), ids)[0].log_softmax(0)


@pytest.mark.parametrize("family", ["llama", "qwen3.5"])
def test_a_step_behind_a_primer_is_as_if_all_were_read_afresh_whatever_came_before(open_desk, tiny, family):
    desk = open_desk(tiny(family))
    prompter = desk.profile.prompter
    for text in ("dog =>", "dolphin =>", "do", "dolphin =>"):
        ids = [*prompter.tokenizer.start_ids(), *prompter.tokenizer.text_ids(PRIMER + text)]
        expected = afresh(desk, ids)[prompter.first_ids("pw")].tolist()
        assert desk.backend.weigh(PRIMER, text, ["p", "w"]).tolist() == pytest.approx(expected, abs=0.005)
        written = desk.backend.complete(PRIMER, text, 4).exchange.answer_ids
        greedy = desk.engine().decode(desk.engine().new_cache([], 512), ids, prompter.end_ids)
        assert list(written) == list(islice(greedy, len(written)))


def test_a_second_prompt_behind_a_volume_reads_only_what_differs_and_leaves_the_cache_as_it_was(desk):
    desk.add("a.pdf", "The rent is 900 euros.")
    before = desk.ask("Who?").turn.answer
    with finish(desk.backend.open(desk.plan().volumes[0])) as opened:
        list(opened.generate(Message("What is the rent? One"), 5))
        first = opened.generation().prefilled_tokens
        found = opened.weigh(Message("What is the rent? Two"), ["Y", "N"])
        generation = opened.generation()
    expected = afresh(desk, generation.exchange.prompt_ids)[desk.profile.prompter.first_ids("YN")]
    assert found.tolist() == pytest.approx(expected.tolist(), abs=0.005)
    assert generation.prefilled_tokens - first <= first - len("What is the rent? ")
    assert desk.ask("Who?").turn.answer == before


def test_thinking_fills_the_templates_empty_thought_behind_the_same_cache(open_desk, tiny, tmp_path):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    folder = shutil.copytree(tiny(), tmp_path / "thinker")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.chat_template += "{{ '<think>\\n\\n</think>\\n' }}"
    tokenizer.save_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(tiny())
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    model.get_output_embeddings().weight.data[-2:] = 0
    model.save_pretrained(folder)
    desk = open_desk(folder, context=1024)
    desk.add("a.pdf", "The rent is 900 euros.")
    desk.prepare()
    files, answered = desk.files(), desk.ask("Who?", think=True)
    thought = answered.turn.evidence.thinking
    prompt = desk.profile.prompter.tokenizer.decode(answered.exchanges[0].prompt_ids, special=True)
    assert thought
    assert prompt.endswith(f"<think>\n{thought}\n</think>\n")
    assert desk.files() == files
