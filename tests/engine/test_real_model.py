"""SmolLM2-135M's real weights are compared with stock transformers."""

import pytest
import torch

from preread.engine.engine import FastPaths
from preread.engine.files import Label, load_tensors, save_tensors
from preread.engine.probes import engine_of, likeliest, prefill_segments, restored
from preread.engine.stock import load_stock
from preread.engine.weights import SavedWeights
from preread.models.placement import SEGMENT_TOKENS
from preread.shipped import resource
from tests.tiny import assert_greedy, stock_logits, stock_model

TOLERANCE = 0.1  # on logits that reach 30: the cache is fp16, and stock transformers' is fp32
LENGTHS = [1, 255, 256, 257, 1023, 1024, 1025]
QUESTION = 6


@pytest.fixture(scope="module")
def stock(smol_folder):
    return stock_model(smol_folder.path)


def test_logits_from_a_restored_cache_match_one_stock_pass_around_chunk_and_segment_edges(open_desk, smol, stock):
    desk = open_desk(smol)
    engine = desk.engine()
    assert engine.chunk_tokens == 256
    text = (resource("catalogue.toml").read_text() + resource("shapes.toml").read_text())[:4000]
    ids = desk.profile.prompter.tokenizer.text_ids(text)[: max(LENGTHS) + QUESTION]
    expected = stock_logits(stock, ids, len(ids))
    for length in LENGTHS:
        read = prefill_segments(engine, ids[:length], SEGMENT_TOKENS, 8)
        again = engine.new_cache(read.segment_lengths, 8)
        for index in range(len(read.segment_lengths)):
            save_tensors(desk.folder / "segment", Label("f", "k"), read.segment(index))
            load_tensors(desk.folder / "segment", Label("f", "k"), again.segment(index))
        again.seek(len(read.segment_lengths))
        together = engine.step(again, ids[length : length + QUESTION - 1], keep=QUESTION - 1)
        alone = engine.step(again, [ids[length + QUESTION - 1]])
        assert (together - expected[length : length + QUESTION - 1]).abs().max() < TOLERANCE, length
        assert (alone - expected[length + QUESTION - 1]).abs().max() < TOLERANCE, length


def test_answers_are_right_greedy_and_leave_no_trace(open_desk, smol, stock):
    desk = open_desk(smol)
    desk.add_paths(resource("sample.pdf"))
    first, other, again = (
        desk.ask(question, max_tokens=40)
        for question in ("Where is the service centre?", "How long is the warranty?", "Where is the service centre?")
    )
    assert "Rotterdam" in first.turn.answer
    assert "7 years" in other.turn.answer or "seven years" in other.turn.answer
    assert first.turn.answer_ids == again.turn.answer_ids
    assert first.turn.finish == "complete"
    assert_greedy(stock, first, TOLERANCE)

    desk.library.documents.rename(desk.plan().documents[0], "handbook.pdf")
    desk.library.collections.set_instructions(desk.collection, "Be brief.")
    before = desk.tokens()
    desk.add("note.pdf", "The spare key lies under the blue flowerpot.")
    desk.restart()
    assert desk.prepare().prefilled_tokens == desk.tokens() - before < 40

    chat, read = None, []
    for _ in range(10):
        answered = desk.ask("Where does the spare key lie?", chat=chat, max_tokens=4)
        chat = answered.chat
        read.append(answered.turn.stats)
    assert read[9].prefilled_tokens <= read[1].prefilled_tokens
    assert read[1].prefilled_tokens - read[1].focus_tokens < 60


@pytest.mark.parametrize(("weights", "most_divergence"), [("8", 0.01), ("nf4", 0.002)])
def test_at_8_and_4_bits_it_predicts_as_stock_transformers_does(open_desk, smol, stock, weights, most_divergence):
    """Stock transformers quantises to nf4 itself. It has nothing like the CPU's 8 bits, which meet its fp32."""
    desk = open_desk(smol, weights=weights)
    placement, source = desk.profile.placement, SavedWeights(desk.profile.folder)
    engine = engine_of(
        source, desk.profile.shape, placement, FastPaths("integer" if weights == "8" else "compiled", fused=True)
    )
    ids = desk.profile.prompter.tokenizer.text_ids(resource("calibration.toml").read_text())[60:200]
    reference = load_stock(source, placement).requires_grad_(False) if weights == "nf4" else stock
    expected = stock_logits(reference, ids, 48)
    cache = restored(engine, prefill_segments(engine, ids[:-48], 64, 48))
    found = torch.cat(
        [engine.step(cache, ids[-48:-2], 46), engine.step(cache, ids[-2:-1]), engine.step(cache, ids[-1:])]
    )
    assert (found.argmax(1) == expected.argmax(1)).float().mean() > 0.9
    if weights == "nf4":  # stock's output head has 16 bits, and ours has for the likeliest tokens
        found, expected = likeliest(found, expected)
    assert (expected.softmax(1) * (expected.log_softmax(1) - found.log_softmax(1))).sum(1).mean() < most_divergence
