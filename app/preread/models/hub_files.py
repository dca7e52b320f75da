"""Fetch one file of a model into the standard hub cache. huggingface_hub would discard a partial download."""

import hashlib
import os
import re
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import TypeVar

import httpx2
import huggingface_hub as hub
from filelock import FileLock, Timeout
from huggingface_hub import constants, errors
from huggingface_hub.file_download import are_symlinks_supported
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

from preread import resuming
from preread.atomic import rename
from preread.errors import PrereadError

T = TypeVar("T")


class ModelUnavailable(PrereadError):
    """The hub will not, or cannot, serve this model."""


def repository(model: str) -> Path:
    return Path(constants.HF_HUB_CACHE, "models--" + model.replace("/", "--"))


def _may_pass(error: Exception) -> bool:
    if isinstance(error, errors.HfHubHTTPError):
        return resuming.may_pass(error.response.status_code)
    return isinstance(error, httpx2.TransportError | ConnectionError)


def _retried(request: Callable[[], T]) -> T:
    for seconds in resuming.PAUSES_S:
        try:
            return request()
        except Exception as error:
            if not _may_pass(error):
                raise
        time.sleep(seconds)
    return request()


def list_files(model: str, revision: str) -> set[str]:
    """Give those at the top of the repository. huggingface_hub's own listing would wait for ever."""

    def request() -> set[str]:
        url = f"{constants.ENDPOINT}/api/models/{model}/tree/{revision}"
        response = hub.get_session().get(url, headers=build_hf_headers(), timeout=resuming.TIMEOUT_S)
        hf_raise_for_status(response)
        return {entry["path"] for entry in response.json()}

    return _retried(request)


@dataclass(frozen=True)
class HubFile:
    model: str
    commit: str
    name: str
    size: int
    checksum: str

    @classmethod
    def look_up(cls, model: str, name: str, commit: str | None = None) -> "HubFile":
        """Ask the hub about the file at this commit, or else at the latest."""
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise PrereadError(f"{model} names a file outside its own folder: {name}.")
        url = hub.hf_hub_url(model, name, revision=commit)
        found = _retried(lambda: hub.get_hf_file_metadata(url, timeout=resuming.TIMEOUT_S))
        commit, checksum = commit or found.commit_hash or "", found.etag or ""
        if found.size is None or not all(re.fullmatch("[0-9a-f]{40,64}", each) for each in (commit, checksum)):
            raise ModelUnavailable(f"The hub gave no size, revision and checksum for {name} of {model}.")
        return cls(model, commit, name, found.size, checksum)

    @property
    def path(self) -> Path:
        return repository(self.model) / "snapshots" / self.commit / self.name

    @property
    def _blob(self) -> Path:
        return repository(self.model) / "blobs" / self.checksum

    @property
    def _partial(self) -> Path:
        return self._blob.with_suffix(".incomplete")

    def arrived_bytes(self) -> int:
        return self.size if self._blob.is_file() else resuming.arrived_bytes(self._partial)

    def download(self) -> Generator[int, None, None]:
        """Yield how many bytes have arrived."""
        for folder in (self._blob.parent, self.path.parent):
            folder.mkdir(parents=True, exist_ok=True)
        locks = Path(constants.HF_HUB_CACHE, ".locks", repository(self.model).name)  # those that huggingface_hub takes
        try:
            with FileLock(locks / f"{self.checksum}.lock", timeout=0):
                yield self.arrived_bytes()
                if is_new := not (self._blob.is_file() or self.path.is_file()):
                    yield from resuming.download(self._partial, self.size, self._open_at, _may_pass)
                    yield from self._accept()
                self._link(is_new)
        except Timeout:
            raise PrereadError(f"Another program is downloading {self.model}. Try again when it has ended.") from None

    @contextmanager
    def _open_at(self, start: int) -> Iterator[tuple[bool, Iterable[bytes]]]:
        url, headers = hub.hf_hub_url(self.model, self.name, revision=self.commit), build_hf_headers()
        headers |= {"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {})
        session = hub.get_session()
        with session.stream("GET", url, headers=headers, timeout=resuming.TIMEOUT_S, follow_redirects=True) as response:
            hf_raise_for_status(response)
            yield response.status_code == 206, response.iter_bytes()

    def _accept(self) -> Iterator[int]:
        large = len(self.checksum) == 64  # a large file is named by its SHA-256, a small one as git names it
        digest = hashlib.sha256() if large else hashlib.sha1(f"blob {self.size}\0".encode())
        with self._partial.open("a+b") as file:  # an empty file was never begun
            file.seek(0)
            while block := file.read(1 << 24):
                digest.update(block)
                yield self.size
        if digest.hexdigest() != self.checksum:
            self._partial.unlink()
            raise ModelUnavailable(f"{self.name} of {self.model} arrived damaged, and was discarded. Try again.")
        rename(self._partial, self._blob)

    def _link(self, is_new: bool) -> None:
        """Put the blob in its revision. Without symbolic links, as on most Windows, it still takes room only once."""
        if self.path.is_file():
            return
        self.path.unlink(missing_ok=True)  # a link to nothing
        if are_symlinks_supported(constants.HF_HUB_CACHE):
            self.path.symlink_to(os.path.relpath(self._blob, self.path.parent))
        elif is_new:
            rename(self._blob, self.path)
        else:  # another revision may use the blob
            self.path.hardlink_to(self._blob)
