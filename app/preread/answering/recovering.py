"""Adding again the documents whose text went with a damaged database."""

from contextlib import suppress

from filelock import FileLock, Timeout

from preread.answering.events import Notice, Refused, Work
from preread.answering.importing import add_files
from preread.documents.parser import Parser
from preread.library.library import Library
from preread.library.recovery import waiting


def add_recovered(library: Library, parser: Parser) -> Work[None]:
    """A file that cannot be added, as for its password, is put where the user can add it from."""
    lock = FileLock(library.folder / "recovering.lock", mode=0o600)
    with suppress(Timeout), lock.acquire(timeout=0):  # else another process is at it
        yield from _add_all(library, parser)


def _add_all(library: Library, parser: Parser) -> Work[None]:
    while queue := waiting(library.directory):  # anew each time: a collection may have been removed
        recovered, reason = queue[0], None
        for name in recovered.collections:
            for event in add_files(library, parser, library.collections.ensure(name).id, [recovered.path]):
                if isinstance(event, Refused):
                    reason = event.reason
                else:
                    yield event
        folder = library.directory.handed_back(recovered.path.parents[1].name)
        recovered.finish(keep_in=folder if reason else None)
        if reason:
            yield Notice(f"{recovered.path.name} was not added again: {reason}. Move it out of {folder} and add it.")
