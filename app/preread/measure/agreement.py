"""Measure how far the CPU's 8- and 4-bit weights, and any llama-servers, agree with 16-bit weights on the next token.

python -m preread.measure.agreement SQUAD.json MODEL [--against URL]...
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from preread.child import run_out
from preread.empty_values import refuse_empty_values
from preread.errors import PrereadError
from preread.library.library import Library
from preread.measure.questions import read_articles
from preread.measure.scores import interval, paired_interval
from preread.models.integers import ANSWER_ROWS
from preread.startup import configure_process

if TYPE_CHECKING:
    from preread.engine.engine import Engine
    from preread.measure.peer import Peer

Likeliest = dict[int, float]
"""It holds the log-probabilities of the likeliest next tokens."""

_KEPT, _COMPARED = 64, 8  # of the likeliest tokens: those that are noted, and those of the reference that count


def predictions(engine: "Engine", ids: Sequence[int], read: int, rows: int) -> Iterator[Likeliest]:
    """Prefill `read` tokens as a document is, and feed the others in steps of `rows`."""
    engine.feed(cache := engine.new_cache([], len(ids)), ids[:read])
    for start in range(read, len(ids), rows):
        step = ids[start : start + rows]
        weights, tokens = engine.step(cache, step, len(step)).log_softmax(1).topk(_KEPT)
        yield from (dict(zip(*pair, strict=True)) for pair in zip(tokens.tolist(), weights.tolist(), strict=True))


def peer_predictions(peer: "Peer", texts: Sequence[Sequence[int]], read: int) -> list[Likeliest]:
    """A server with as many slots as texts does them in shared steps."""

    def predicted(ids: Sequence[int]) -> list[Likeliest]:
        return [peer.likeliest(ids[: end + 1], _KEPT) for end in range(read, len(ids))]

    with ThreadPoolExecutor(len(texts)) as pool:
        return [each for text in pool.map(predicted, texts) for each in text]


def agrees(found: Likeliest, expected: Likeliest) -> bool:
    return max(found, key=found.__getitem__) == max(expected, key=expected.__getitem__)


def divergence(found: Likeliest, expected: Likeliest) -> float:
    """Give Kullback and Leibler's, over the reference's likeliest tokens and all others as one."""
    tokens, least = sorted(expected, key=expected.__getitem__)[-_COMPARED:], min(found.values())
    shares = np.exp([[each.get(token, least) for token in tokens] for each in (expected, found)])
    first, second = np.hstack([shares, np.maximum(1 - shares.sum(1, keepdims=True), 1e-6)])
    return float((first * np.log(first / second)).sum())


def report(found: dict[str, list[Likeliest]], expected: list[Likeliest], peers: Sequence[str]) -> Iterator[str]:
    hits = {name: list(map(agrees, each, expected)) for name, each in found.items()}
    for name, each in found.items():
        low, high = interval(hits[name])
        yield (
            f"{name}: {np.mean(hits[name]):.2%} of {len(each):,} agree ({low:.1%} to {high:.1%}), "
            f"KL divergence {np.mean(list(map(divergence, each, expected))):.5f}"
        )
        for peer in () if name in peers else peers:
            lead, low, high = (100 * value for value in paired_interval(hits[name], hits[peer]))
            yield f"  against {peer}: {lead:+.2f} points ({low:+.2f} to {high:+.2f})"


def measure(arguments: argparse.Namespace, library: Library) -> Iterator[str]:
    from preread.backends.local.backend import LocalBackend
    from preread.backends.local.profile import open_model
    from preread.measure.peer import Peer
    from preread.models.placement import Options

    profile = run_out(open_model(Options(arguments.model, "cpu"), True, library))
    tokenizer, read, found = profile.prompter.tokenizer, arguments.read, dict[str, list[Likeliest]]()
    articles = read_articles(arguments.squad, sys.maxsize)[: arguments.articles]
    whole = ("\n\n".join(page.text for page in article.pages) for article in articles)
    texts = [tokenizer.text_ids(text)[: read + arguments.tokens] for text in whole]
    if min(map(len, texts)) <= read:
        raise PrereadError(f"An article has no more than the {read} tokens that are read first. Lower --read.")
    peers = [Peer(url, tokenizer) for url in arguments.against]
    for weights in ("16", "8", "4"):
        backend = LocalBackend(library, profile.with_options(replace(profile.options, weights=weights)))
        engine, ways = run_out(backend.pool()).engine, {"as a batch": arguments.tokens, "as an answer": ANSWER_ROWS}
        for way, rows in list(ways.items())[: 1 if weights == "16" else None]:
            found[f"{weights} bits, {way}"] = [each for ids in texts for each in predictions(engine, ids, read, rows)]
        del engine
        backend.unload()
    expected = found.pop("16 bits, as a batch")
    found |= {peer.url: peer_predictions(peer, texts, read) for peer in peers}
    return report(found, expected, [peer.url for peer in peers])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    refuse_empty_values(parser)
    parser.add_argument("squad", type=Path)
    parser.add_argument("model")
    parser.add_argument("--against", metavar="URL", action="append", default=[], help="a llama-server")
    parser.add_argument("--articles", type=int, default=8)
    parser.add_argument("--read", type=int, default=128, help="tokens of each article that are only prefilled")
    parser.add_argument("--tokens", type=int, default=256, help="that are predicted behind those")
    arguments = parser.parse_args()
    if min(arguments.articles, arguments.read, arguments.tokens) < 1:
        parser.error("--articles, --read and --tokens must be at least 1")
    configure_process()
    try:
        with TemporaryDirectory() as folder, Library(Path(folder)) as library:
            print(*measure(arguments, library), sep="\n")
    except PrereadError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
