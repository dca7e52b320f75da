"""Download the wheels of torch and its CUDA libraries. They are gigabytes, and uv starts a cut-off one from zero."""

import hashlib
import http.client
import ssl
import tomllib
import zipfile
import zlib
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from preread import resuming
from preread.atomic import rename
from preread.errors import PrereadError, describe
from preread.version import __version__

CANNOT_DOWNLOAD = "The engine cannot be downloaded. Check the connection and try again; what has arrived is kept."

_HEADERS = {"User-Agent": f"preread/{__version__}"}
_OF_THE_NETWORK = (URLError, http.client.HTTPException, ConnectionError, TimeoutError, ssl.SSLError)


@dataclass(frozen=True)
class Wheel:
    url: str
    size: int
    sha256: str | None  # as its index gives it

    @property
    def name(self) -> str:
        return Path(unquote(urlsplit(self.url).path)).name


def wheels_in(pylock: Path, leaving_out: Container[str]) -> list[Wheel]:
    """Give a wheel of each package. The file is uv's resolution for this machine, so any of them will do."""
    packages = tomllib.loads(pylock.read_text("utf-8"))["packages"]
    entries = [package["wheels"][0] for package in packages if package["name"] not in leaving_out]
    with _explained():
        return [Wheel(e["url"], e.get("size") or _size(e["url"]), e.get("hashes", {}).get("sha256")) for e in entries]


def download(wheel: Wheel, folder: Path) -> Iterator[int]:
    """Yield how many of its bytes have arrived. Stop iterating to cancel; the next call goes on from there."""
    if (path := folder / wheel.name).exists():
        return
    begun = folder / f"{wheel.name}.incomplete"
    with _explained():
        yield from resuming.download(begun, wheel.size, partial(_open_at, wheel.url), _may_pass)
    if not _is_whole(begun, wheel.sha256):
        begun.unlink()
        raise PrereadError(f"{wheel.name} arrived damaged, and was discarded. Try again.")
    rename(begun, path)


def _size(url: str) -> int:
    with urlopen(Request(url, headers=_HEADERS, method="HEAD"), timeout=resuming.TIMEOUT_S) as response:
        return int(response.headers["Content-Length"])


@contextmanager
def _open_at(url: str, start: int) -> Iterator[tuple[bool, Iterable[bytes]]]:
    headers = _HEADERS | ({"Range": f"bytes={start}-"} if start else {})
    with urlopen(Request(url, headers=headers), timeout=resuming.TIMEOUT_S) as response:
        yield response.status == 206, iter(partial(response.read1, 1 << 20), b"")


def _may_pass(error: Exception) -> bool:
    return resuming.may_pass(error.code) if isinstance(error, HTTPError) else isinstance(error, _OF_THE_NETWORK)


def _is_whole(path: Path, sha256: str | None) -> bool:
    """Check the hash, or the archive's checksums where the index gives none."""
    if sha256 is not None:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == sha256
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error):
        return False


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except _OF_THE_NETWORK as error:
        raise PrereadError(f"{CANNOT_DOWNLOAD}\n\n{describe(error)}") from error
