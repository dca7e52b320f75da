"""Preread and its peers take turns at the same work, since a machine's speed drifts. docs/speed.md defines the rows."""

import time
from collections.abc import Container, Sequence
from dataclasses import dataclass

from preread.backends.local.prompt import Prompter
from preread.engine.cache import Cache
from preread.engine.engine import Engine
from preread.errors import PrereadError
from preread.measure.peer import Peer
from preread.measure.trial import QUESTION_TOKENS

STEPS, ANSWER_TOKENS, REPEATS = 24, 48, 5
_PIECE_TOKENS = 512  # llama.cpp's own batch

Turn = tuple[int, float]
"""It holds how many tokens took how many seconds."""


@dataclass(frozen=True)
class Comparison:
    """The rates are tokens a second. The peer is the fastest server, and the ratio's range is over the turns."""

    ours: float
    peer: float
    url: str
    ratio: float
    least_ratio: float
    greatest_ratio: float


def compare(
    engine: Engine, prompter: Prompter, peers: Sequence[Peer], ids: Sequence[int], prompts: Sequence[Sequence[int]]
) -> dict[str, Comparison]:
    """Prefill `ids`, take single steps behind them, and answer each of the prompts."""
    rows: dict[str, list[list[Turn]]] = {"prefill": [], "first_token": [], "steps": [], "answers": []}
    pieces = {start: ids[start : start + _PIECE_TOKENS] for start in range(0, len(ids), _PIECE_TOKENS)}
    cache = engine.new_cache(list(map(len, pieces.values())), max(QUESTION_TOKENS, *map(len, prompts)) + ANSWER_TOKENS)
    for start, piece in pieces.items():
        began = time.perf_counter()
        engine.feed(cache, piece)
        cache.seal()
        engine.wait()
        ours = time.perf_counter() - began
        theirs = [peer.run(ids[: start + len(piece)], 1, afresh=not start) for peer in peers]
        rows["prefill"].append([(len(piece), ours), *((each.prefilled, each.prefill_s) for each in theirs)])
    for repeat in range(1, REPEATS + 1):
        prompt = ids[repeat : repeat + QUESTION_TOKENS]  # a server would keep the same ones
        first_s, steps = _answer(engine, cache, prompt, STEPS + 1, (), None)
        theirs = [peer.run([*ids, *prompt], STEPS + 1) for peer in peers]
        rows["first_token"].append([(len(prompt), first_s), *((each.prefilled, each.prefill_s) for each in theirs)])
        rows["steps"].append([steps, *((each.steps, each.steps_s) for each in theirs)])
    for prompt in prompts:
        _, steps = _answer(engine, cache, prompt, ANSWER_TOKENS, prompter.end_ids, ids)
        theirs = [peer.run([*ids, *prompt], ANSWER_TOKENS, may_end=True) for peer in peers]
        rows["answers"].append([steps, *((each.steps, each.steps_s) for each in theirs)])
    return {name: _compared(turns, peers) for name, turns in rows.items()}


def _answer(
    engine: Engine,
    cache: Cache,
    prompt: Sequence[int],
    limit: int,
    end_ids: Container[int],
    source: Sequence[int] | None,
) -> tuple[float, Turn]:
    """Give the time to the first token, and the tokens behind it. A server counts the end token too."""
    mark, began = cache.mark(), time.perf_counter()
    times = [time.perf_counter() for _ in engine.decode(cache, prompt, end_ids, source, limit)]
    times += [time.perf_counter()] * (len(times) < limit)
    cache.rewind(mark)
    return times[0] - began, (len(times) - 1, times[-1] - times[0])


def _compared(turns: Sequence[Sequence[Turn]], peers: Sequence[Peer]) -> Comparison:
    if not (turns := [turn for turn in turns if all(tokens and seconds for tokens, seconds in turn)]):
        raise PrereadError("No answer was longer than one token, so there is nothing to compare. Give another --text.")
    sides = zip(*turns, strict=True)
    ours, *theirs = (sum(tokens for tokens, _ in side) / sum(seconds for _, seconds in side) for side in sides)
    best = theirs.index(max(theirs))
    ratios = [turn[0][0] / turn[0][1] * turn[best + 1][1] / turn[best + 1][0] for turn in turns]
    return Comparison(ours, theirs[best], peers[best].url, ours / theirs[best], min(ratios), max(ratios))
