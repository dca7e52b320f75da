"""This is the command line's grammar."""

import argparse
import importlib
import os
from collections.abc import Callable
from pathlib import Path

from preread.api.arguments import SEARCH_LIMIT, model_or_server
from preread.backends.server.options import server_url
from preread.cli.console import Console
from preread.empty_values import refuse_empty_values
from preread.errors import PrereadError
from preread.measure.arms import ALL_ARMS, ARMS
from preread.measure.shapes import shape_names
from preread.models.hardware import is_device_name
from preread.models.placement import KV_BITS_CHOICES, WEIGHT_CHOICES
from preread.version import __version__

Command = Callable[[argparse.Namespace, Console], int]

_ACTIONS_ON_A_MODEL = ("download", "use", "delete")
_TAKING_A_SERVER = ("add", "ask", "check", "eval", "mcp")
_TABLES = (".csv", ".xlsx")


def _loaded_late(target: str) -> Command:
    """Import "module.function" only when it runs, so that no command waits for the others' libraries."""
    module, function = target.split(".")
    return lambda *given: getattr(importlib.import_module(f"preread.cli.{module}"), function)(*given)


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    arguments = _parse(argv)
    if "server" in arguments:
        arguments.model, arguments.server = model_or_server(arguments.model, arguments.server)
    elif "model" in arguments:
        arguments.model = arguments.model or os.environ.get("PREREAD_MODEL") or None
    return arguments


def _parse(argv: list[str]) -> argparse.Namespace:
    commands = _commands()
    at = 0  # options may stand before the command's name
    while at < len(argv) and argv[at].startswith("--"):
        at += 1 if "=" in argv[at] or argv[at] in ("--json", "--ignore-estimate") else 2
    word = argv[at] if at < len(argv) else ""
    if word not in commands:
        parser = _window_parser(commands)
        arguments = parser.parse_intermixed_args(argv)
        if word.isalpha() and not Path(word).exists():
            parser.error(f'"{word}" is neither a command nor a file. The commands: {", ".join(commands)}')
        return arguments
    parser = commands[word]
    arguments = parser.parse_intermixed_args(argv[:at] + argv[at + 1 :])
    if word == "ask" and (arguments.question is None) == (arguments.questions is None):
        parser.error("give either a question or --questions FILE")
    if word == "check" and (arguments.text is None) == (arguments.claims is None):
        parser.error("give either a text or --claims FILE")
    if word == "ask" and arguments.questions and arguments.chat:
        parser.error("--questions asks each question on its own, so it cannot go on with a --chat")
    if word == "ask" and arguments.each and arguments.chat:
        parser.error("--each asks each document on its own, so it cannot go on with a --chat")
    if word == "ask" and arguments.output and not (arguments.each and arguments.output.suffix.lower() in _TABLES):
        parser.error("--output takes a .csv or .xlsx file, and needs --each")
    if (
        word == "storage"
        and arguments.action != "clear"
        and (arguments.action in ("limit", "move")) == (arguments.value is None)
    ):
        parser.error(
            "the forms are: storage, storage clear [COLLECTION], storage limit SIZE, storage move FOLDER, "
            "storage clear-prepared"
        )
    if word == "remove" and arguments.chat and arguments.file:
        parser.error("give either a document or --chat ID")
    if word == "remove" and arguments.with_chats is False and not (arguments.file or arguments.chat):
        parser.error("--no-with-chats needs a document: a collection always goes with its chats")
    if word == "estimate" and bool(arguments.files) == (arguments.tokens is not None):
        parser.error("give either files or --tokens N")
    if word == "export" and arguments.format in ("pdf", "docx") and arguments.output is None:
        parser.error(f"a {arguments.format.upper()} needs --output FILE")
    if word == "models" and (arguments.name is None) == (arguments.action in _ACTIONS_ON_A_MODEL):
        parser.error(f"{arguments.action} takes {'no' if arguments.name else 'a'} model's id or folder")
    return arguments


def _commands() -> dict[str, argparse.ArgumentParser]:
    commands: dict[str, argparse.ArgumentParser] = {}

    def command(name: str, target: str, description: str, uses_model: bool = False) -> argparse.ArgumentParser:
        parser = commands[name] = argparse.ArgumentParser(f"preread {name}", description=description)
        parser.set_defaults(run=_loaded_late(target))
        _add_shared_options(parser, uses_model)
        if name in _TAKING_A_SERVER:
            _add_server_options(parser)
        return parser

    parser = command(
        "add", "add.run", "Add documents to a collection, read them once and save the cache.", uses_model=True
    )
    parser.add_argument("collection", metavar="COLLECTION", help="made if it does not exist")
    parser.add_argument("paths", metavar="PATH", nargs="+", type=Path, help="a document, or a folder of them")
    parser.add_argument(
        "--watch", action="store_true", help="follow the folders: `ask` first adds what is new or changed"
    )
    parser.add_argument("--lazy", action="store_true", help="import now, and read each volume when it is first needed")
    _add_password(parser)
    _add_encoding(parser)

    parser = command("reread", "reread.run", "Read stored documents again with today's reader, and say what it costs.")
    parser.add_argument("collection", metavar="COLLECTION")
    parser.add_argument("files", metavar="FILE", nargs="*", help="default: those that an older version has read")
    parser.add_argument("--dry-run", action="store_true", help="only say what would change, and the cost")
    _add_password(parser)
    _add_encoding(parser)

    parser = command("ask", "ask.run", "Answer a question from a collection's saved cache.", uses_model=True)
    parser.add_argument("collection", metavar="COLLECTION", help="a collection's name, or a document's path")
    parser.add_argument("question", metavar="QUESTION", nargs="?", type=str)
    parser.add_argument("--questions", metavar="FILE", type=Path, help="one question a line, each asked on its own")
    parser.add_argument("--chat", metavar="ID", help="go on with this chat")
    parser.add_argument("--all", action="store_true", help="read every volume, not only the likeliest")
    parser.add_argument("--widen", action="store_true", help="let no document, chapter or page that it names narrow it")
    parser.add_argument(
        "--each",
        action="store_true",
        help="ask each document alone; a question may end in [number], [date] or [yes/no]",
    )
    parser.add_argument(
        "--only", metavar="FILE", action="append", default=[], help="ask this document; may be repeated"
    )
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="with --each: the table, as .csv or .xlsx")
    parser.add_argument("--max-tokens", metavar="N", type=_at_least(1), help="the answer's greatest length")
    parser.add_argument("--no-cache", action="store_true", help="read the documents afresh, and save nothing of that")
    parser.add_argument(
        "--focus", action=argparse.BooleanOptionalAction, help="say the key sentences again; default: as in the window"
    )
    parser.add_argument(
        "--think", action=argparse.BooleanOptionalAction, help="let the model reason first; default: as in the window"
    )
    parser.add_argument("--show-prompt", action="store_true", help="show exactly what the model was given")
    _add_password(parser)

    parser = command("check", "check.run", "Check a text's sentences against the documents.", uses_model=True)
    parser.add_argument("collection", metavar="COLLECTION", help="a collection's name, or a document's path")
    parser.add_argument("text", metavar="TEXT", nargs="?", type=str)
    parser.add_argument("--claims", metavar="FILE", type=Path, help="one text a line, each checked on its own")
    parser.add_argument(
        "--only", metavar="FILE", action="append", default=[], help="check against this document; may be repeated"
    )
    _add_password(parser)

    parser = command("search", "search.run", "List the best passages, without the language model.")
    parser.add_argument("collection", metavar="COLLECTION", help="a collection's name, or a document's path")
    parser.add_argument("query", metavar="QUERY", type=str)
    parser.add_argument("--limit", metavar="N", type=_at_least(1), default=SEARCH_LIMIT, help="default: %(default)s")
    parser.add_argument(
        "--only", metavar="FILE", action="append", default=[], help="search this document; may be repeated"
    )
    parser.add_argument("--wait", action="store_true", help="first index every page by meaning, however long it takes")
    _add_password(parser)

    parser = command("mcp", "mcp.run", "Serve collections to another program, read-only, over MCP.", uses_model=True)
    parser.add_argument("collections", metavar="COLLECTION", nargs="+", help="only these exist for the program")

    parser = command("text", "text.run", "Print the text that the model would read.")
    parser.add_argument("file", metavar="FILE", type=Path)
    _add_password(parser)
    _add_encoding(parser)

    parser = command("estimate", "estimate.run", "Estimate memory, disk and time before any work.", uses_model=True)
    parser.add_argument("files", metavar="FILE", nargs="*", type=Path)
    parser.add_argument("--tokens", metavar="N", type=_at_least(0), help="a length to estimate, in place of files")
    _add_password(parser)

    parser = command("list", "contents.run_list", "List the collections, or one's documents and chats.")
    parser.add_argument("collection", metavar="COLLECTION", nargs="?")

    parser = command("remove", "contents.run_remove", "Remove a document, or a collection with its chats.")
    parser.add_argument("collection", metavar="COLLECTION")
    parser.add_argument(
        "file",
        metavar="FILE",
        nargs="?",
        help="the document's path, or its name as `list` shows it; or a watched folder",
    )
    parser.add_argument(
        "--with-chats", action=argparse.BooleanOptionalAction, help="delete the chats that quote the document too"
    )
    parser.add_argument("--chat", metavar="ID", help="delete only this chat")

    parser = command("backup", "backup.run_backup", "Write the library, without caches, to one file.")
    parser.add_argument("file", metavar="FILE", type=Path)
    parser = command("restore", "backup.run_restore", "Add a backup's collections to the library.")
    parser.add_argument("file", metavar="FILE", type=Path)

    parser = command("export", "contents.run_export", "Export a chat with its citations, as Markdown, PDF or a memo.")
    parser.add_argument("collection", metavar="COLLECTION")
    parser.add_argument("--chat", metavar="ID", help="default: the latest")
    parser.add_argument("-o", "--output", metavar="FILE", type=Path, help="default: Markdown to standard output")
    parser.add_argument("--format", choices=("md", "pdf", "docx"), help="default: by the file's ending")

    parser = command("storage", "storage.run", "Show, limit, clear or move the caches on disk.")
    parser.add_argument(
        "action", nargs="?", choices=("list", "clear", "limit", "move", "clear-prepared"), default="list"
    )
    parser.add_argument(
        "value", metavar="VALUE", nargs="?", help='a collection; a size such as 20GB, or "auto"; a folder, or "home"'
    )

    parser = command(
        "eval", "evaluate.run", "Compare the cache, focus and retrieval on known answers.", uses_model=True
    )
    _add_evaluation_options(parser)

    parser = command("models", "models.run", "List, download, switch and delete models.", uses_model=True)
    parser.add_argument(
        "action",
        nargs="?",
        choices=("list", *_ACTIONS_ON_A_MODEL, "token"),
        default="list",
        help="token reads standard input",
    )
    parser.add_argument("name", metavar="ID_OR_FOLDER", nargs="?")

    parser = command("doctor", "doctor.run", "Check this machine on random weights, without network.", uses_model=True)
    parser.add_argument("--shape", choices=shape_names("full"), help="check at this size, and time stock transformers")
    parser.add_argument("--tokens", metavar="N", type=_at_least(1), help="default: 4,096 on a GPU, 512 on the CPU")
    parser.add_argument("--report", metavar="FILE", type=Path, help="default: doctor.json in the data directory")

    parser = command("bench", "bench.run", "Time reading, restoring and answering.", uses_model=True)
    parser.add_argument("--tokens", metavar="N,N", type=_lengths, default=(1024, 4096), help="default: 1024,4096")
    parser.add_argument("--shape", choices=shape_names("full"), help="use random weights of this size, without network")
    parser.add_argument("--text", metavar="FILE", type=Path, help="in SQuAD's format; default: a made-up text")
    parser.add_argument("--questions", metavar="N", type=_at_least(1), default=8, help="default: %(default)s")
    parser.add_argument(
        "--against",
        metavar="URL",
        action="append",
        default=[],
        help="compare with a llama-server that runs the same model; of several, the fastest counts",
    )
    return commands


def _add_evaluation_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", type=Path, help="questions or claims; docs/evaluation.md gives the formats"
    )
    parser.add_argument("--questions", metavar="N", type=_at_least(1), default=100, help="default: %(default)s")
    parser.add_argument("--off-topic", metavar="N", type=_at_least(0), default=0, help="more, about other articles")
    parser.add_argument("--articles", metavar="FIRST-LAST", type=_span, help="counted from 1; default: all")
    parser.add_argument("--words", metavar="N", type=_at_least(1), default=3000, help="of a SQuAD article, at most")
    parser.add_argument("--arms", metavar="A,B", type=_arms, default=ARMS, help=f"default: {','.join(ARMS)}")
    parser.add_argument("--max-tokens", metavar="N", type=_at_least(1), default=32, help="default: %(default)s")
    parser.add_argument("--together", action="store_true", help="join the articles into one document")
    parser.add_argument("--caches", metavar="DIR", type=Path, help="to keep the articles' caches in, between runs")
    parser.add_argument("--seed", metavar="N", type=_at_least(0), default=0)
    parser.add_argument("--similarity", action="store_true", help="also by all-MiniLM-L6-v2, a download of 90 MB")
    parser.add_argument("--results", metavar="FILE", type=Path, help="to keep the answers in, and to resume from")


def _span(given: str) -> tuple[int, int]:
    first, _, last = given.partition("-")
    return _at_least(1)(first), _at_least(int(first))(last or first)


def _lengths(given: str) -> tuple[int, ...]:
    return tuple(sorted({_at_least(1)(length) for length in given.split(",")}))


def _arms(given: str) -> tuple[str, ...]:
    if unknown := [arm for arm in given.split(",") if arm not in ALL_ARMS]:
        raise argparse.ArgumentTypeError(f'"{unknown[0]}" is not one of {", ".join(ALL_ARMS)}')
    return tuple(arm for arm in ALL_ARMS if arm in given.split(","))


def _window_parser(commands: dict[str, argparse.ArgumentParser]) -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<10}{parser.description}" for name, parser in commands.items())
    parser = argparse.ArgumentParser(
        "preread",
        usage="preread [FILE ...] [options]\n       preread COMMAND ... [options]",
        description=f"Ask your own documents. Without a command, opens the window.\n\ncommands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=_loaded_late("window.run"))
    parser.add_argument("files", metavar="FILE", nargs="*", type=Path, help="documents or folders to add")
    parser.add_argument("--version", action="version", version=f"preread {__version__}")
    _add_shared_options(parser, uses_model=True)
    _add_server_options(parser)
    return parser


def _add_shared_options(parser: argparse.ArgumentParser, uses_model: bool) -> None:
    refuse_empty_values(parser)
    parser.add_argument("--data-dir", metavar="DIR", type=Path, help="default: PREREAD_DATA_DIR, else the user's")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    if uses_model:
        group = parser.add_argument_group("model options", "Each defaults to what was last chosen in the window.")
        group.add_argument("--model", metavar="ID_OR_FOLDER", help="default: PREREAD_MODEL")
        group.add_argument("--device", type=_device, help="auto, cpu, cuda, cuda:N or mps")
        group.add_argument("--weights", choices=WEIGHT_CHOICES, help="the weights' precision")
        group.add_argument("--kv-bits", type=int, choices=KV_BITS_CHOICES, help="the cache's precision")
        group.add_argument("--context", metavar="TOKENS", type=_at_least(1), help="use less than the model's context")
        group.add_argument("--reserve", metavar="TOKENS", type=_at_least(1), help="of the context, kept for the chat")
        group.add_argument(
            "--ignore-estimate", action="store_true", default=None, help="go on even if memory seems too small"
        )


def _add_server_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("server options", "A key is taken from PREREAD_SERVER_KEY or the keyring.")
    group.add_argument(
        "--server",
        metavar="URL",
        type=lambda given: _checked(server_url, given),
        help="send the text to this vLLM or llama-server, in place of --model; default: PREREAD_SERVER",
    )
    group.add_argument("--server-model", metavar="NAME", help="default: the only one that it serves")


def _checked(check: Callable[[str], str], given: str) -> str:
    try:
        return check(given)
    except PrereadError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _add_password(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--password", metavar="P", type=str, help="for encrypted PDFs; never stored")


def _add_encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding", metavar="NAME", type=_encoding, help="of text files, such as cp1250; default: a guess"
    )


def _encoding(given: str) -> str:
    from preread.documents.decoding import check_encoding

    return _checked(check_encoding, given)


def _device(given: str) -> str:
    if not is_device_name(given):
        raise argparse.ArgumentTypeError(f'"{given}" is not auto, cpu, cuda, cuda:N or mps')
    return given


def _at_least(least: int) -> Callable[[str], int]:
    def whole_number(given: str) -> int:
        if not given.isdecimal() or int(given) < least:
            raise argparse.ArgumentTypeError(f'"{given}" is not a whole number of at least {least}')
        return int(given)

    return whole_number
