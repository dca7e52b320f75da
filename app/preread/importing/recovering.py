"""Text that damage has cost is parsed again from the library's copies."""

from filelock import FileLock

from preread.documents.parser import Parser
from preread.documents.text import UnreadableFile
from preread.events import Notice, Parsing, Refused, Work
from preread.importing.adding import add_files
from preread.importing.rereading import parse_copy
from preread.library.documents import Document
from preread.library.library import Library
from preread.library.maintenance.waiting import waiting


def needs_recovering(library: Library) -> bool:
    return library.database.refusal is None and bool(waiting(library.directory) or library.documents.incomplete())


def recover_documents(library: Library, parser: Parser) -> Work[None]:
    lock = FileLock(library.folder / "recovering.lock", mode=0o600)
    try:
        acquired = lock.acquire(timeout=0)
    except OSError:  # another process is at it, or the directory is read-only
        return
    with acquired:
        incomplete = {document.digest: document for document in library.documents.incomplete()}
        for number, document in enumerate(incomplete.values(), start=1):
            yield from _parse_again(library, parser, document, Parsing(document.name, number, len(incomplete)))
        yield from _add_waiting(library, parser)


def _parse_again(library: Library, parser: Parser, document: Document, parsing: Parsing) -> Work[None]:
    """Mend the text. The document keeps its place, its chats and, where the text comes out as before, its caches."""
    yield parsing
    try:
        if not library.copies.is_sound(document.digest):
            raise UnreadableFile("that is damaged too")
        text = yield from parse_copy(library, parser, document, parsing, None, None)
    except (UnreadableFile, OSError) as error:
        yield Notice(f"{document.text_problem} The library's copy does not help: {error}.")
        return
    with library.directory.writing():
        is_same = library.mend_text(document.digest, text)
        library.delete_unused()
    rest = "" if is_same else " It reads otherwise now, so the model will read it again."
    yield Notice(f"The text of {document.name} was damaged, and has been taken again from the library's copy.{rest}")


def _add_waiting(library: Library, parser: Parser) -> Work[None]:
    """Add the recovered files. One that is refused, as for its password, is put where the user can add it from."""
    while queue := waiting(library.directory):  # anew each time: a collection may have been removed
        recovered, reason = queue[0], None
        for name in recovered.collections:
            for event in add_files(library, parser, library.collections.ensure(name).id, [recovered.path]):
                if isinstance(event, Refused):
                    reason = event.reason
                else:
                    yield event
        if reason:
            library.directory.make_folder(folder := library.directory.handed_back(recovered.path.parents[1].name))
            recovered.finish(keep_in=folder)
            yield Notice(f"{recovered.path.name} was not added again: {reason}. Move it out of {folder} and add it.")
        else:
            recovered.finish()
