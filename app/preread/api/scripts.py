"""`Preread` is the facade as a script or a notebook calls it. docs/python.md is its manual."""

import os
import weakref
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

import preread.events as events
from preread.answering.question import Question
from preread.api.arguments import (
    SEARCH_LIMIT,
    count,
    encoding_of,
    filled,
    listed,
    model_or_server,
    name_or_path,
    names_in,
    path_of,
    require,
)
from preread.api.results import (
    AddResult,
    Answer,
    CheckResult,
    CollectionInfo,
    Export,
    FailedRow,
    Notice,
    Progress,
    RemoveResult,
    RereadResult,
    Row,
    SearchResult,
    Text,
    answer_of,
    result_of,
    row_of,
)
from preread.api.running import Runner, shut_down
from preread.backends.server.options import server_url
from preread.child import Child, ChildLost
from preread.errors import PrereadError, describe
from preread.export.chat import FORMATS, export_turns
from preread.library.library import default_data_dir
from preread.models.hardware import is_device_name
from preread.models.placement import KV_BITS_CHOICES, WEIGHT_CHOICES
from preread.startup import configure_process
from preread.text.columns import types_of
from preread.unicode import well_formed

if TYPE_CHECKING:
    from preread.api.facade import Facade

T = TypeVar("T")
PathLike = str | os.PathLike[str]

_PDF_TIMEOUT_S = 600


class Preread:
    """Add documents to collections, and ask them. Every failure that is not a bug is a `PrereadError`.

    The options are the command line's, with the same defaults. The model is loaded when it is first needed, and stays
    until `close`. Any thread may call; calls run one after another. `on_event` hears of progress and notices in the
    calling thread; without it, notices go to the logger "preread" as warnings.
    """

    def __init__(
        self,
        data_dir: PathLike | None = None,
        model: PathLike | None = None,
        *,
        device: str | None = None,
        weights: str | int | None = None,
        kv_bits: int | None = None,
        context: int | None = None,
        reserve: int | None = None,
        ignore_estimate: bool | None = None,
        on_event: Callable[[Notice | Progress], object] | None = None,
        server: str | None = None,
        server_model: str | None = None,
    ) -> None:
        configure_process()
        # Imported only now: huggingface_hub reads the environment as it loads.
        from preread.api.facade import Facade
        from preread.models.hub import canonical_name

        require(device is None or is_device_name(str(device)), "device", device, "auto, cpu, cuda, cuda:N or mps")
        require(weights is None or str(weights) in WEIGHT_CHOICES, "weights", weights, "auto, 16, 8, 4 or nf4")
        require(kv_bits is None or kv_bits in KV_BITS_CHOICES, "kv_bits", kv_bits, "16, 8 or 4")
        name, url = model_or_server(
            None if model is None else filled("model", model), None if server is None else filled("server", server)
        )
        overrides = {
            "server": url and server_url(url),
            "server_model": None if server_model is None else filled("server_model", server_model),
            "model": canonical_name(name) if name else None,
            "device": device and str(device),
            "weights": weights and str(weights),
            "kv_bits": count("kv_bits", kv_bits),
            "context": count("context", context),
            "reserve": count("reserve", reserve),
            "ignore_estimate": ignore_estimate,
        }
        folder = default_data_dir() if data_dir is None else path_of("data_dir", data_dir)
        facade = partial(Facade, folder.expanduser().absolute(), overrides=overrides)
        self._runner = Runner(facade, on_event)
        self._close = weakref.finalize(self, shut_down, self._runner.jobs)  # also at the interpreter's exit
        try:
            self._runner.call(Facade.start)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop any work, keeping what is done, and free the model."""
        self._close()

    def add(
        self,
        collection: str,
        paths: PathLike | Iterable[PathLike],
        *,
        password: str | None = None,
        watch: bool = False,
        lazy: bool = False,
        encoding: str | None = None,
    ) -> AddResult:
        """Add files or folders, read them once and save the cache. A file that cannot be added is in `failed`."""
        name, given = filled("collection", collection), [path_of("paths", path) for path in listed("paths", paths)]
        named = encoding_of(encoding)
        return self._runner.call(lambda facade: facade.add(name, given, password, watch, lazy, named))

    def reread(
        self,
        collection: str,
        files: PathLike | Iterable[PathLike] | None = None,
        *,
        password: str | None = None,
        encoding: str | None = None,
        dry_run: bool = False,
    ) -> RereadResult:
        """Parse these stored documents again, by default those of an older reader. `dry_run` only gives the cost."""
        name, named = filled("collection", collection), encoding_of(encoding)
        names = names_in("files", files)
        return self._runner.call(lambda facade: facade.reread(name, names, password, named, dry_run))

    def ask(
        self,
        collection: PathLike,
        question: str,
        *,
        chat: str | None = None,
        only: PathLike | Iterable[PathLike] | None = None,
        all: bool = False,
        widen: bool = False,
        max_tokens: int | None = None,
        focus: bool | None = None,
        think: bool | None = None,
        cache: bool = True,
        password: str | None = None,
    ) -> Answer:
        """Answer a question to a collection, or to a document's path. `chat` goes on with an earlier answer's chat."""
        asking = _Asking(collection, chat, only, all, widen, max_tokens, focus, think, cache, password)
        return self._runner.call(partial(asking.ask, filled("question", question)))

    def stream(
        self,
        collection: PathLike,
        question: str,
        *,
        chat: str | None = None,
        only: PathLike | Iterable[PathLike] | None = None,
        all: bool = False,
        widen: bool = False,
        max_tokens: int | None = None,
        focus: bool | None = None,
        think: bool | None = None,
        cache: bool = True,
        password: str | None = None,
    ) -> Generator[Text | Notice | Progress | Answer, None, None]:
        """Yield the answer's `Text` as it is written, and last the `Answer`. Closing it early stops the answer."""
        asking = _Asking(collection, chat, only, all, widen, max_tokens, focus, think, cache, password)
        return self._stream(partial(asking.ask, filled("question", question)))

    def _stream(self, work: "Callable[[Facade], Any]") -> Generator[Text | Notice | Progress | Answer, None, None]:
        yield from self._runner.stream(work)  # a method, so that a stream keeps this Preread open

    def ask_each(
        self,
        collection: PathLike,
        questions: str | Iterable[str],
        *,
        output: PathLike | None = None,
        only: PathLike | Iterable[PathLike] | None = None,
        all: bool = False,
        widen: bool = False,
        max_tokens: int | None = None,
        focus: bool | None = None,
        think: bool | None = None,
        cache: bool = True,
        password: str | None = None,
    ) -> list[Row | FailedRow]:
        """Ask each document alone, and give a row for each document and question. `output` is a .csv or .xlsx file.

        A question that ends in [number], [date] or [yes/no] gives its rows a `value` of that type.
        """
        asking = _Asking(collection, None, only, all, widen, max_tokens, focus, think, cache, password)
        texts = [filled("questions", text) for text in listed("questions", questions)]
        path = None if output is None else path_of("output", output)
        require(path is None or path.suffix.lower() in (".csv", ".xlsx"), "output", output, "a .csv or .xlsx file")
        rows: list[Row | FailedRow] = []
        types = types_of(map(well_formed, texts))

        def note(event: events.Event) -> None:
            if isinstance(event, events.CellAnswered):
                rows.append(row_of(event.cell, types[event.cell.turn.question]))
            elif isinstance(event, events.CellFailed):
                rows.append(FailedRow(event.document.name, event.question, event.reason))

        self._runner.call(partial(asking.ask_each, texts, path), note)
        return rows

    def check(
        self,
        collection: PathLike,
        text: str,
        *,
        only: PathLike | Iterable[PathLike] | None = None,
        password: str | None = None,
    ) -> CheckResult:
        """Find each sentence of the text supported by the documents, contradicted by them, or neither."""
        name, given = name_or_path("collection", collection), filled("text", text)
        names = names_in("only", only)

        def work(facade: "Facade") -> events.Work[CheckResult]:
            where = yield from facade.address(name, names, password)
            return result_of((yield from facade.check(where.collection, given, where.only)))

        return self._runner.call(work)

    def search(
        self,
        collection: PathLike,
        query: str,
        *,
        limit: int = SEARCH_LIMIT,
        only: PathLike | Iterable[PathLike] | None = None,
        wait: bool = False,
        password: str | None = None,
    ) -> SearchResult:
        """List the best passages, without the language model. `wait` first indexes every page by meaning."""
        name, given = name_or_path("collection", collection), filled("query", query)
        names = names_in("only", only)
        most = count("limit", limit) or SEARCH_LIMIT
        return self._runner.call(lambda facade: facade.search_named(name, given, most, names, password, wait))

    def collections(self) -> list[CollectionInfo]:
        """List the collections, each with its documents and chats."""
        return self._runner.call(lambda facade: _at_once(facade.collections()))

    def collection(self, name: str) -> CollectionInfo:
        """List one collection's documents and chats."""
        name = filled("name", name)
        return self._runner.call(lambda facade: _at_once(facade.collection(name)))

    def remove(
        self,
        collection: str,
        file: PathLike | EllipsisType = ...,
        *,
        chat: str | EllipsisType = ...,
        with_chats: bool = False,
    ) -> RemoveResult:
        """Remove a document or a chat, or stop watching a folder. Given neither, remove the whole collection.

        None is refused for both, so that a missing value never removes a collection. `with_chats` also deletes the
        chats that quote the document.
        """
        name = filled("collection", collection)
        document = None if file is ... else name_or_path("file", file)
        chat_id = None if chat is ... else well_formed(filled("chat", chat))
        if document and chat_id:
            raise PrereadError("Give either a file or a chat to remove, not both.")
        return self._runner.call(lambda facade: _at_once(facade.remove(name, document, chat_id, lambda *_: with_chats)))

    def export(
        self,
        collection: str,
        output: PathLike | None = None,
        *,
        chat: str | None = None,
        format: Literal["md", "pdf", "docx"] | None = None,
    ) -> Export:
        """Give a chat, by default the latest, with its citations, and write it to `output` as Markdown, PDF or DOCX."""
        name, path = filled("collection", collection), None if output is None else path_of("output", output)
        require(format in (None, *FORMATS), "format", format, "md, pdf or docx")
        require(format in (None, "md") or path is not None, "output", output, f"a file for the {str(format).upper()}")
        chat_id = None if chat is None else well_formed(filled("chat", chat))
        export, turns = self._runner.call(lambda facade: _at_once(facade.export(name, chat_id)))
        if path is None:
            return export
        try:
            with Child(_PDF_TIMEOUT_S) as child:  # Qt would bind itself to this process, and to this thread
                export_turns(path, format, export.collection, turns, run=child.call)
        except ChildLost as loss:
            raise PrereadError(f"The program that writes the PDF {loss}. Export as Markdown.") from None
        except OSError as error:
            raise PrereadError(describe(error)) from error
        return replace(export, output=str(path))


class _Asking:
    """It checks the options that every kind of question takes, in the caller's thread."""

    def __init__(
        self,
        collection: PathLike,
        chat: str | None,
        only: PathLike | Iterable[PathLike] | None,
        everything: bool,
        widen: bool,
        max_tokens: int | None,
        focus: bool | None,
        think: bool | None,
        cache: bool,
        password: str | None,
    ) -> None:
        self._collection, self._password = name_or_path("collection", collection), password
        self._only = names_in("only", only)
        self._options: dict[str, Any] = {
            "chat": None if chat is None else well_formed(filled("chat", chat)),
            "everything": everything,
            "widened": widen,
            "max_tokens": count("max_tokens", max_tokens),
            "focus": focus,
            "think": think,
            "afresh": not cache,
        }

    def _question(self, facade: "Facade") -> events.Work[Question]:
        return replace((yield from facade.address(self._collection, self._only, self._password)), **self._options)

    def ask(self, text: str, facade: "Facade") -> events.Work[Answer]:
        answered = yield from facade.ask(replace((yield from self._question(facade)), text=text))
        return answer_of(answered.turn, answered.chat)

    def ask_each(self, texts: list[str], output: Path | None, facade: "Facade") -> events.Work[None]:
        yield from facade.ask_each((yield from self._question(facade)), texts, output)


def _at_once(result: T) -> events.Work[T]:
    yield from ()
    return result
