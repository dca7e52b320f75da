"""The gated delta rule updates a linear layer's state, in fp32: S = decay S + k (beta (v - decay S k))."""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import pad

from preread.engine.cursor import Commit

_CHUNK = 64
_MOST_SUBSTITUTED = 8  # rows. Beyond them a solver is faster, but no graph is known to capture it


def one_token(state: Tensor, query: Tensor, key: Tensor, value: Tensor, log_decay: Tensor, beta: Tensor) -> Tensor:
    """`state` is [heads, key size, value size], the gates are [heads, 1, 1], and the others [heads, 1, size]."""
    state.mul_(log_decay.exp())
    state.addcmul_(key.mT, torch.baddbmm(value, key, state, alpha=-1).mul_(beta))
    return query @ state


def many_tokens(
    state: Tensor, query: Tensor, key: Tensor, value: Tensor, log_decay: Tensor, beta: Tensor
) -> tuple[Tensor, Commit]:
    """Take rows in place of the one token. The last chunk enters the state only when it is committed.

    In a chunk the corrections U obey (I + A) U = beta (V - decayed K S), where A holds each key's overlap with the
    earlier ones. So all but the products with S is worked out for every chunk at once.
    """
    rows = query.shape[1]
    size = min(rows, _CHUNK)

    def chunked(each: Tensor) -> Tensor:  # [chunks, heads, size, last]; padding neither decays nor writes
        padded: Tensor = pad(each, (0, 0, 0, -rows % size)) if rows % size else each
        return padded.reshape(len(each), -1, size, each.shape[2]).transpose(0, 1)

    query, key, value, beta, totals = *map(chunked, (query, key, value, beta)), chunked(log_decay).cumsum(2)
    decays, kept = (totals - totals.mT).tril_().exp_().tril_(), totals.exp()
    inverse = _inverse((key @ key.mT).mul_(decays).mul_(beta).tril_(-1)) * beta.mT
    seen = (query @ key.mT).mul_(decays)
    outputs = []
    for at in range(len(query)):
        corrections = inverse[at] @ torch.addcmul(value[at], key[at] @ state, kept[at], value=-1)
        outputs.append((query[at] @ state).mul_(kept[at]).baddbmm_(seen[at], corrections))
        enter = partial(_enter, state, key[at], corrections, decays[at], kept[at], at * size)
        if at < len(query) - 1:
            enter((at + 1) * size)
    return outputs[0] if len(outputs) == 1 else torch.cat(outputs, 1)[:, :rows], enter


def _enter(state: Tensor, key: Tensor, corrections: Tensor, decays: Tensor, kept: Tensor, start: int, end: int) -> None:
    count = end - start
    weighed = key[:, :count] * decays[:, count - 1, :count, None]
    state.mul_(kept[:, count - 1, None]).baddbmm_(weighed.mT, corrections[:, :count])


def _inverse(lower: Tensor) -> Tensor:
    """Give (I + A)^-1 for a strictly lower triangle A."""
    size = lower.shape[-1]
    identity = torch.eye(size, device=lower.device).expand_as(lower)
    if size > _MOST_SUBSTITUTED:
        solved: Tensor = torch.linalg.solve_triangular(lower, identity, upper=False, unitriangular=True)
        return solved
    inverse = identity - lower
    for _ in range(size - 2):
        inverse = identity - lower @ inverse
    return inverse
