"""Adding again the documents whose text went with a damaged database."""

from preread.answering.events import Notice, Refused, Work
from preread.answering.importing import add_files
from preread.documents.parser import Parser
from preread.library.library import Library
from preread.library.recovery import waiting


def add_recovered(library: Library, parser: Parser) -> Work[None]:
    """A file that cannot be added, as for its password, is put where the user can add it from."""
    for recovered in waiting(library.directory):
        reason = None
        for name in recovered.collections:
            for event in add_files(library, parser, library.collections.ensure(name).id, [recovered.path]):
                if isinstance(event, Refused):
                    reason = event.reason
                else:
                    yield event
        folder = library.directory.set_aside / "files" / recovered.path.parents[1].name[:12]
        recovered.finish(keep_in=folder if reason else None)
        if reason:
            yield Notice(f"{recovered.path.name} was not added again: {reason}. Move it out of {folder} and add it.")
