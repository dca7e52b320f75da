"""A window's language model has its tokenizer in the tokenizers' process, and a proxy for it in its own."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any, TypeVar
from uuid import uuid4

from preread.models.folder import ModelFolder
from preread.models.prepared import PreparedFiles
from preread.models.tokenizer import SOURCES, TextStream, Tokenizer
from preread.models.tokenizer_process import TOKENIZER_PROCESS

T = TypeVar("T")
_Source = tuple[str, ModelFolder, PreparedFiles]  # the first tells proxies apart, since a folder's files may change

_MOST_STREAMS = 64
_streams: dict[tuple[str, tuple[int, ...]], TextStream] = {}  # in the child, by the ids that each has taken


class TokenizerApart:
    """It has the methods of `Tokenizer`. Each call says all that a new child would need."""

    def __init__(self, folder: ModelFolder, prepared: PreparedFiles) -> None:
        self._folder, self._prepared = folder, prepared
        self._source = uuid4().hex, folder, prepared
        self._start_ids = self._call(Tokenizer.start_ids)  # an unusable tokenizer is named here

    def remembered(self, name: str, make: Callable[[], Any]) -> Any:
        return self._prepared.remembered(name, self._folder, SOURCES, make)

    @cached_property
    def identity(self) -> str:
        return self._call(_identity)

    def text_ids(self, text: str) -> list[int]:
        return self._call(Tokenizer.text_ids, text)

    def ids_and_ends(self, text: str) -> tuple[list[int], list[int]]:
        return self._call(Tokenizer.ids_and_ends, text)

    def markup_ids(self, markup: str) -> list[int]:
        return self._call(Tokenizer.markup_ids, markup)

    def start_ids(self) -> list[int]:
        return list(self._start_ids)

    def render(self, messages: Sequence[tuple[str, str]]) -> str:
        return self._call(Tokenizer.render, messages)

    def end_ids(self, after_answer: Sequence[int]) -> frozenset[int]:
        return self._call(Tokenizer.end_ids, after_answer)

    def decode(self, ids: Sequence[int], special: bool = False) -> str:
        return self._call(Tokenizer.decode, ids, special)

    def stream(self) -> "StreamApart":
        return StreamApart(self._source)

    def _call(self, method: Callable[..., T], *arguments: object) -> T:
        result: T = TOKENIZER_PROCESS.call(_apply, self._source, method, arguments)
        return result


class StreamApart:
    def __init__(self, source: _Source) -> None:
        self._source, self._ids = source, tuple[int, ...]()

    def add(self, id_: int) -> str:
        text = TOKENIZER_PROCESS.call(_next_text, self._source, self._ids, id_)
        self._ids += (id_,)
        return text


AnyTokenizer = Tokenizer | TokenizerApart


def open_tokenizer(folder: ModelFolder, prepared: PreparedFiles) -> AnyTokenizer:
    return (TokenizerApart if TOKENIZER_PROCESS.is_wanted else Tokenizer)(folder, prepared)


@lru_cache(maxsize=2)  # the model in use, and one that the panel tries
def _loaded(source: _Source) -> Tokenizer:
    return Tokenizer(*source[1:])


def _apply(source: _Source, method: Callable[..., T], arguments: tuple[object, ...]) -> T:
    return method(_loaded(source), *arguments)


def _identity(tokenizer: Tokenizer) -> str:
    return tokenizer.identity


def _next_text(source: _Source, earlier: tuple[int, ...], id_: int) -> str:
    if (stream := _streams.pop((source[0], earlier), None)) is None:
        stream = _loaded(source).stream()
        for each in earlier:
            stream.add(each)
    if len(_streams) >= _MOST_STREAMS:
        del _streams[next(iter(_streams))]
    _streams[source[0], (*earlier, id_)] = stream
    return stream.add(id_)
