"""A peer is a running llama-server, which is given the very tokens that Preread's engine is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import httpx2

from preread.errors import PrereadError, describe
from preread.models.tokenizer_apart import AnyTokenizer

_TIMEOUT_S = 3600
_SAMPLE = "The ferry has crossed Lake Ossel since 1871, and carries 140 passengers."


@dataclass(frozen=True)
class Timed:
    """The times are the server's own, which leave the connection out."""

    prefilled: int
    prefill_s: float
    steps: int  # behind the first token
    steps_s: float


class Peer:
    def __init__(self, url: str, tokenizer: AnyTokenizer) -> None:
        self.url = (url if "://" in url else f"http://{url}").rstrip("/").removesuffix("/v1")
        ids = tokenizer.text_ids(_SAMPLE)
        if self._post("detokenize", "content", tokens=ids)["content"].strip() != _SAMPLE:
            raise PrereadError(f"The server at {self.url} has another vocabulary. Start it with the same model.")

    def run(self, ids: Sequence[int], tokens: int, *, afresh: bool = False, may_end: bool = False) -> Timed:
        """Continue `ids` greedily. Unless `afresh`, what the server holds of them is not prefilled again."""
        found = self._complete(ids, "timings", n_predict=tokens, cache_prompt=not afresh, ignore_eos=not may_end)
        if found.get("truncated"):
            raise PrereadError(
                f"The server at {self.url} has too short a context. Give it {len(ids) + tokens:,} or more."
            )
        times = found["timings"]
        return Timed(
            times["prompt_n"], times["prompt_ms"] / 1000, times["predicted_n"] - 1, times["predicted_ms"] / 1000
        )

    def likeliest(self, ids: Sequence[int], count: int) -> dict[int, float]:
        """Give the log-probabilities of the likeliest next tokens."""
        found = self._complete(ids, "completion_probabilities", n_predict=1, n_probs=count, cache_prompt=True)
        return {each["id"]: each["logprob"] for each in found["completion_probabilities"][0]["top_logprobs"]}

    def _complete(self, ids: Sequence[int], key: str, **options: object) -> Any:
        return self._post("completion", key, prompt=list(ids), temperature=0, **options)

    def _post(self, path: str, key: str, **content: object) -> Any:
        try:
            reply = httpx2.post(
                f"{self.url}/{path}",
                json=content,
                timeout=_TIMEOUT_S,
                trust_env=False,
                verify=self.url.startswith("https"),
            )
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise PrereadError(f"The server at {self.url} cannot be reached ({describe(error)}).") from error
        try:
            found = reply.json()
            if key in found:
                return found
            cause = f"it says: {found['error']['message']}"
        except (ValueError, KeyError, TypeError):
            cause = f"it is no llama-server (HTTP {reply.status_code})"
        raise PrereadError(f"The server at {self.url} cannot be compared: {cause}.")
