"""Finding models in folders and in the standard hub cache, and downloading them. Preread's only network code."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub as hub
from filelock import FileLock, Timeout
from huggingface_hub import constants, errors
from huggingface_hub.utils import build_hf_headers, hf_raise_for_status  # type: ignore[attr-defined]

from preread.errors import PrereadError, describe
from preread.models.downloading import Downloading
from preread.models.folder import TOKENIZER_FILES, WEIGHTS, WEIGHTS_INDEX, ModelFolder
from preread.units import format_bytes

# The required tokenizer files come last, so that having them means having all.
_SMALL_FILES = ("generation_config.json", "chat_template.jinja", "special_tokens_map.json", *TOKENIZER_FILES)
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_TIMEOUT_S = 20


class ModelUnavailable(PrereadError):
    """The hub will not, or cannot, serve this model."""


class GatedModel(ModelUnavailable):
    """It will, once the user has accepted the model's licence and given a token."""


def is_folder(model: str) -> bool:
    return bool(model) and Path(model).expanduser().is_dir()


def is_hub_id(model: str) -> bool:
    return _HUB_ID.fullmatch(model) is not None and "--" not in model and ".." not in model


def canonical_name(model: str) -> str:
    """A name that means the same model from any working directory."""
    return str(Path(model).expanduser().resolve()) if is_folder(model) else model


def find_model(model: str) -> ModelFolder | None:
    """Without the network. Its weights may still be missing."""
    if is_folder(model):
        return ModelFolder(canonical_name(model), Path(canonical_name(model)))
    if not is_hub_id(model):
        raise PrereadError(f'The model "{model}" is neither a folder nor a Hugging Face id of the form owner/name.')
    config = hub.try_to_load_from_cache(model, "config.json")
    folder = ModelFolder(model, Path(config).parent) if isinstance(config, str) else None
    return folder if folder is not None and folder.has_tokenizer() else None


def is_downloaded(model: str) -> bool:
    folder = find_model(model) if is_folder(model) or is_hub_id(model) else None
    return folder is not None and folder.has_weights()


def fetch_description(model: str) -> ModelFolder:
    """The config and the tokenizer: a few megabytes, and enough to refuse a model or to estimate it."""
    if (found := find_model(model)) is not None:
        return found
    with _explained(model):
        present = set(hub.list_repo_files(model))
        if "config.json" not in present:
            raise PrereadError(f"{model} has no config.json. Preread loads transformers models, not GGUF or others.")
        path = Path(hub.hf_hub_download(model, "config.json", etag_timeout=_TIMEOUT_S)).parent
        for name in _SMALL_FILES:
            if name in present:
                hub.hf_hub_download(model, name, revision=path.name, etag_timeout=_TIMEOUT_S)
    return ModelFolder(model, path)


def fetch_weights(folder: ModelFolder) -> Iterator[Downloading]:
    """Stop iterating to cancel; the next call goes on from the byte where this one stopped."""
    if is_folder(folder.name) or folder.has_weights():
        return
    model, revision = folder.name, folder.path.name
    with _explained(model):
        present = set(hub.list_repo_files(model, revision=revision))
        if WEIGHTS in present:
            names = [WEIGHTS]
        elif WEIGHTS_INDEX in present:
            hub.hf_hub_download(model, WEIGHTS_INDEX, revision=revision, etag_timeout=_TIMEOUT_S)
            names = folder.shard_names()
        else:
            raise PrereadError(f"{model} has no {WEIGHTS}. Preread loads safetensors weights only.")
        shards = [_Shard.look_up(folder, name) for name in names if not (folder.path / name).is_file()]
        total, done = sum(shard.size for shard in shards), 0
        needed, free = total - sum(shard.held_bytes() for shard in shards), shutil.disk_usage(folder.path).free
        if needed > free:
            raise PrereadError(
                f"{model} needs {format_bytes(needed)} more in {constants.HF_HUB_CACHE}, "
                f"where {format_bytes(free)} is free. Free some space, or choose a smaller model."
            )
        for shard in shards:
            for held in shard.download():
                yield Downloading(model, done + held, total)
            done += shard.size
            # The blob is in place, so this only links it into the snapshot.
            linked = Path(hub.hf_hub_download(model, shard.name, revision=revision, etag_timeout=_TIMEOUT_S))
            if not linked.is_symlink():  # where there are no links it was copied
                shard.blob.unlink(missing_ok=True)


@dataclass(frozen=True)
class _Shard:
    """One weights file. huggingface_hub discards a partial download, so the transfer itself is done here."""

    model: str
    name: str
    url: str
    size: int
    blob: Path

    @classmethod
    def look_up(cls, folder: ModelFolder, name: str) -> "_Shard":
        url = hub.hf_hub_url(folder.name, name, revision=folder.path.name)
        metadata = hub.get_hf_file_metadata(url, timeout=_TIMEOUT_S)
        if metadata.size is None or not re.fullmatch(r"[0-9a-f]{40,64}", metadata.etag or ""):
            raise ModelUnavailable(f"The hub gave no size and checksum for {name} of {folder.name}.")
        return cls(folder.name, name, url, metadata.size, folder.path.parents[1] / "blobs" / str(metadata.etag))

    @property
    def partial(self) -> Path:
        return self.blob.with_suffix(".incomplete")

    def held_bytes(self) -> int:
        return next((path.stat().st_size for path in (self.blob, self.partial) if path.is_file()), 0)

    def download(self) -> Iterator[int]:
        self.blob.parent.mkdir(exist_ok=True)
        locks = self.blob.parents[2] / ".locks" / self.blob.parents[1].name  # the ones that huggingface_hub takes
        try:
            with FileLock(locks / f"{self.blob.name}.lock", timeout=0):
                yield self.held_bytes()
                if not self.blob.is_file():
                    yield from self._transfer()
                    yield from self._accept()
        except Timeout:
            raise PrereadError(f"Another program is downloading {self.model}. Try again when it has ended.") from None

    def _transfer(self) -> Iterator[int]:
        if (held := self.held_bytes()) >= self.size:
            return
        headers = build_hf_headers() | {"Accept-Encoding": "identity"} | ({"Range": f"bytes={held}-"} if held else {})
        with hub.get_session().stream(
            "GET", self.url, headers=headers, timeout=_TIMEOUT_S, follow_redirects=True
        ) as response:
            hf_raise_for_status(response)
            with self.partial.open("ab" if response.status_code == 206 else "wb") as file:
                for block in response.iter_bytes():
                    file.write(block)
                    yield file.tell()
        if self.held_bytes() < self.size:
            raise ConnectionError("the download was cut off")

    def _accept(self) -> Iterator[int]:
        large = len(self.blob.name) == 64  # a large file is named by its SHA-256, a small one as git names it
        digest = hashlib.sha256() if large else hashlib.sha1(f"blob {self.size}\0".encode())
        with self.partial.open("rb") as file:
            while block := file.read(1 << 24):
                digest.update(block)
                yield self.size
        if digest.hexdigest() != self.blob.name:
            self.partial.unlink()
            raise ModelUnavailable(f"{self.name} of {self.model} arrived damaged, and was discarded. Try again.")
        self.partial.replace(self.blob)


@contextmanager
def _explained(model: str) -> Iterator[None]:
    try:
        yield
    except PrereadError:
        raise
    except errors.GatedRepoError as error:
        raise GatedModel(
            f"{model} is gated: accept its licence at https://huggingface.co/{model}, then give Preread an access "
            "token from https://huggingface.co/settings/tokens (on the Models page, or as HF_TOKEN)."
        ) from error
    except errors.RepositoryNotFoundError as error:
        raise ModelUnavailable(f"There is no folder or public Hugging Face model named {model}.") from error
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        cause = "it is limiting requests; try again later" if status == 429 else f"HTTP {status}"
        raise ModelUnavailable(f"The Hugging Face hub will not serve {model} ({cause}).") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno is not None and not isinstance(error, ConnectionError):
            raise PrereadError(f"{model} cannot be saved in {constants.HF_HUB_CACHE}: {error.strerror}.") from error
        raise ModelUnavailable(
            f"{model} cannot be downloaded ({describe(error)}). Check the connection; what has arrived is kept."
        ) from error
