"""The use cases over one data directory, in few words."""

import threading

from preread.answering.asking import Question, ask
from preread.answering.chain import chain_of
from preread.answering.events import Notice, Prepared
from preread.answering.importing import add_files
from preread.answering.prereading import preread
from preread.answering.profile import describe_model
from preread.answering.session import Session
from preread.child import run_out
from preread.documents.reading import read_file
from preread.library.library import Library
from preread.models.hardware import detect_hardware
from preread.models.hub import fetch_description
from preread.models.placement import Options
from tests.pdfs import write_pdf


class InProcessParser:
    def parsing(self, path, password):
        yield from ()
        return read_file(path, password)


def profile_of(model, **options):
    """With 16-bit weights unless told otherwise, since those can be compared closely with stock transformers."""
    return describe_model(Options(**{"weights": "16"} | options), fetch_description(str(model)), detect_hardware("cpu"))


finish = run_out


class Desk:
    def __init__(self, folder, model, **options):
        self.folder = folder
        self.library = Library(folder / "data")
        self.collection = self.library.collections.find("c") or self.library.collections.create("c")
        self.restart(model, **options)

    def restart(self, model=None, **options):
        self.stop = threading.Event()
        self.profile = self.profile if model is None else profile_of(model, **options)
        self.session = Session(self.library, self.profile, self.stop)

    def add(self, name, *pages):
        return self.add_paths(write_pdf(self.folder / name, *pages))[-1].document

    def add_paths(self, *paths):
        return list(add_files(self.library, InProcessParser(), self.collection.id, paths))

    def plan(self, only=None):
        return self.session.plan(self.collection.id, only)

    def chain(self):
        [volume] = self.plan().volumes
        return chain_of(self.library, self.profile.prompter, self.session.fingerprint, volume)

    def preparing(self):
        [volume] = self.plan().volumes
        return self.session.prepare(volume)

    def preread(self):
        """Gives the tokens that were prefilled."""
        return finish(preread(self.session, self.plan()))

    def prepare(self):
        return next(event for event in self._follow(self.preparing()) if isinstance(event, Prepared))

    def asking(self, text, max_tokens=8, **more):
        return ask(self.session, Question(self.collection.id, text, max_tokens=max_tokens, **more))

    def ask(self, text, **more):
        return self._follow(self.asking(text, **more))[-1]

    def next_logits(self, ids):
        """Behind the documents, as the session holds them."""
        held, _ = finish(self.preparing())
        held.cache.rewind(held.documents_end)
        logits = finish(self.session.load()).step(held.cache, ids, len(ids))
        held.cache.rewind(held.documents_end)
        held.turns, held.turns_end = [], held.documents_end
        return logits

    def document_ids(self):
        return list(self.chain().ids)

    def files(self, kind="segments"):
        return sorted((self.library.folder / kind).iterdir())

    def _follow(self, work):
        self.events = list(work)
        self.notices = [event.text for event in self.events if isinstance(event, Notice)]
        return self.events
