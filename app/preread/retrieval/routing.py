"""Routing decides which volumes a question consults, and in which order."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from preread.library.chats import Turn
from preread.library.word_index import BLOCK_BITS, PAGE_BITS, WordIndex, block_at
from preread.retrieval.question_kinds import is_about_the_whole, needs_every_volume
from preread.text.terms import subject_terms
from preread.volumes.planning import Plan, Volume

MOST_VOLUMES = 3  # that a question about one fact consults
LEAST_OF_BEST = 0.65  # a volume that scores less than this share of the best one is not consulted
WINDOW_BLOCKS = 3  # about a paragraph
VOLUME_WEIGHT = 0.5  # of the words anywhere in a volume, against those that stand together in its best window
_BLOCK_TOKENS = 45
_NAME_COUNT = 20  # how many times a word of a document's name counts as standing in it


@dataclass(frozen=True)
class Route:
    ranked: tuple[Volume, ...]  # all of the plan's, the likeliest first
    count: int  # how many of them to consult


def route(index: WordIndex, plan: Plan, question: str, previous: Turn | None) -> Route:
    if len(plan.volumes) == 1 or is_about_the_whole(question):
        return Route(plan.volumes, len(plan.volumes))
    asked = subject_terms(question)
    weights = dict.fromkeys(asked, 1.0)
    if previous is not None:  # the fewer words a follow-up has, the more those before it count
        weights = dict.fromkeys(subject_terms(previous.question), 1 / max(1, len(asked))) | weights
    scores = _scores(index, plan, weights)
    order = np.argsort(-scores, kind="stable")
    count = min(MOST_VOLUMES, int((scores >= LEAST_OF_BEST * scores.max()).sum()))
    return Route(tuple(plan.volumes[at] for at in order), len(order) if needs_every_volume(question) else count)


def _scores(index: WordIndex, plan: Plan, weights: dict[str, float]) -> NDArray[np.float64]:
    """Score by BM25 twice over: each volume's best window of text, and the volume as one text."""
    excerpts = [(number, excerpt) for number, volume in enumerate(plan.volumes) for excerpt in volume.excerpts]
    owners = np.array([number for number, _ in excerpts])
    bases = {document.id: at << (PAGE_BITS + BLOCK_BITS) for at, document in enumerate(plan.documents)}
    edges = np.array(
        [
            (base + block_at(e.cut.first, e.cut.start), base + block_at(e.cut.last, e.cut.end) + 1)
            for _, e in excerpts
            for base in [bases[e.document.id]]
        ]
    )
    names = [_name_terms(excerpt.document.name, excerpt.document.title) for _, excerpt in excerpts]
    scores, lengths = np.zeros(len(plan.volumes)), np.array(plan.sizes) / np.mean(plan.sizes)
    windows, shares = [np.zeros(0, np.int64)], [np.zeros(0)]
    for term, weight in sorted(weights.items()):
        found = index.blocks(plan.collection, term)
        blocks = np.sort(np.concatenate([windows[0], *(hits + bases[at] for at, hits in found.items() if at in bases)]))
        inside = np.diff(np.searchsorted(blocks, edges))[:, 0] + _NAME_COUNT * np.array([term in n for n in names])
        counts = np.bincount(owners, inside, len(scores))
        rarity = _rarity(int(np.count_nonzero(counts)), len(counts))
        scores += VOLUME_WEIGHT * weight * rarity * _saturated(counts, 0.5 + 0.5 * lengths)
        ends, counts = np.unique(blocks[:, None] + np.arange(WINDOW_BLOCKS), return_counts=True)  # by their last block
        windows.append(ends)
        shares.append(weight * _rarity(len(ends), sum(plan.sizes) // _BLOCK_TOKENS) * _saturated(counts, 1))
    places, at = np.unique(np.concatenate(windows), return_inverse=True)
    sums, best = np.bincount(at, np.concatenate(shares)), np.zeros(len(scores))
    for owner, (start, end) in zip(owners, np.searchsorted(places, edges), strict=True):
        if start < end:
            best[owner] = max(best[owner], sums[start:end].max())
    return scores + best


def _rarity(holders: int, count: int) -> float:
    return float(np.log(1 + (max(count - holders, 0) + 0.5) / (holders + 0.5)))


def _saturated(counts: NDArray[np.number], length: NDArray[np.float64] | float) -> NDArray[np.float64]:
    return np.asarray(counts * 1.9 / (counts + 0.9 * length), np.float64)


@lru_cache(maxsize=1 << 14)
def _name_terms(name: str, title: str) -> frozenset[str]:
    return frozenset(subject_terms(f"{name.rpartition('.')[0] or name} {title}"))
