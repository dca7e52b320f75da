"""`python -m preread.measure.cache_bits SQUAD.json MODEL` measures what 8-bit and 4-bit caches cost against 16 bits."""

import argparse
import json
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import mean
from typing import TYPE_CHECKING, Any

from preread.answering.request import message_text
from preread.empty_values import refuse_empty_values
from preread.errors import never
from preread.measure.scores import holds_gold
from preread.startup import configure_process

if TYPE_CHECKING:
    from preread.backends.local.prompt import Prompter
    from preread.engine.engine import Engine

ANSWER_TOKENS = 24
CONTINUATION_TOKENS = 256


def compare(
    engine: "Engine", prompter: "Prompter", article: Any, tokens: int, questions: int
) -> dict[str, list[float]]:
    """Give scores by "bits measure". Next tokens are compared on the 16-bit answers and on the article's next text."""
    from preread.documents.text import Page
    from preread.engine.probes import prefill_segments
    from preread.models.placement import KV_BITS_CHOICES, SEGMENT_TOKENS

    paragraphs = article["paragraphs"]
    pages = [Page(number, str(number), paragraph["context"]) for number, paragraph in enumerate(paragraphs, start=1)]
    count = max(n for n in range(len(pages)) if len(prompter.encode_document("article", pages[:n])) <= tokens)
    ids = [*prompter.system_ids, *prompter.encode_document("article", pages[:count])]
    following = [*prompter.system_ids, *prompter.encode_document("article", pages)][len(ids) :][:CONTINUATION_TOKENS]
    asked = [qa for paragraph in paragraphs[:count] for qa in paragraph["qas"]]
    asked = asked[:: max(1, len(asked) // questions)][:questions]
    scores: dict[str, list[float]] = defaultdict(list)
    answers: dict[str, list[int]] = {}
    references: dict[int, Any] = {}
    for bits in KV_BITS_CHOICES:  # 16 first
        engine.placement = replace(engine.placement, kv_bits=bits)
        cache = prefill_segments(engine, ids, SEGMENT_TOKENS, SEGMENT_TOKENS)
        end = cache.mark()
        forced = [(following, len(following))]
        for qa in asked:
            prompt = [*prompter.opening, *prompter.message_ids(message_text(qa["question"]))]
            answer = list(islice(engine.decode(cache, prompt, prompter.end_ids), ANSWER_TOKENS))
            cache.rewind(end)
            exact, said = answers.setdefault(qa["id"], answer), prompter.tokenizer.decode(answer)
            scores[f"{bits} right answers"].append(holds_gold(said, [gold["text"] for gold in qa["answers"]]))
            scores[f"{bits} same answers"].append(answer == exact)
            forced.append(([*prompt, *exact], len(exact) + 1))
        for index, (fed, keep) in enumerate(forced):
            found = engine.step(cache, fed, keep).float().log_softmax(-1)
            cache.rewind(end)
            expected = references.setdefault(index, found)
            scores[f"{bits} same next token"] += (found.argmax(-1) == expected.argmax(-1)).tolist()
            scores[f"{bits} KL divergence"] += (expected.exp() * (expected - found)).sum(-1).tolist()
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    refuse_empty_values(parser)
    parser.add_argument("squad", type=Path)
    parser.add_argument("model")
    parser.add_argument("--articles", type=int, default=3)
    parser.add_argument("--tokens", type=int, default=1500, help="of each article")
    parser.add_argument("--questions", type=int, default=14, help="on each article")
    arguments = parser.parse_args()
    configure_process()
    from preread.backends.local.profile import describe_model
    from preread.engine.paths import choose_paths
    from preread.engine.probes import engine_of
    from preread.engine.weights import SavedWeights
    from preread.models.hardware import detect_hardware
    from preread.models.hub import fetch_description
    from preread.models.placement import Options

    profile = describe_model(Options(weights="16"), fetch_description(arguments.model), detect_hardware())
    paths, _ = choose_paths(lambda: profile.config, profile.shape, profile.placement, profile.hardware.name, {}, never)
    engine = engine_of(SavedWeights(profile.folder), profile.shape, profile.placement, paths)
    scores: dict[str, list[float]] = defaultdict(list)
    for article in json.loads(arguments.squad.read_bytes())["data"][: arguments.articles]:
        for name, values in compare(engine, profile.prompter, article, arguments.tokens, arguments.questions).items():
            scores[name] += values
    for name, values in scores.items():
        print(f"{name}: mean {mean(values):.5f} of {len(values)}")


if __name__ == "__main__":
    main()
