"""List and delete the models in the standard hub cache, and save the token for gated ones."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from shutil import rmtree

import huggingface_hub
from huggingface_hub import constants

from preread import resuming
from preread.errors import PrereadError, describe
from preread.models import hub
from preread.models.catalogue import Entry, catalogue, entry_for
from preread.models.folder import TOKENIZER_FILES, ModelFolder
from preread.models.hub_files import repository
from preread.models.prepared import PreparedFiles
from preread.models.shape import FAMILIES


@dataclass(frozen=True)
class Listed:
    name: str
    entry: Entry | None  # None outside the catalogue
    downloaded: bool
    partly_downloaded: bool
    disk_bytes: int  # in the hub cache
    prepared_bytes: int  # in the data directory


def list_models(others: Iterable[str], prepared: Path | None = None) -> list[Listed]:
    """List the catalogue, the user's models and what other programs have downloaded, without the network."""
    names = dict.fromkeys([*(entry.id for entry in catalogue()), *others, *_in_the_hub_cache()])
    return [_listed(name, PreparedFiles(prepared, name)) for name in names]


def _in_the_hub_cache() -> Iterator[str]:
    """Give the whole chat models of the families that Preread runs."""
    for path in sorted(Path(constants.HF_HUB_CACHE).glob("models--*--*")):
        model = path.name.removeprefix("models--").replace("--", "/")
        with suppress(PrereadError, OSError):  # what is broken there is not Preread's to report
            if (folder := hub.find_model(model)) is not None and folder.has_weights() and _could_chat(folder):
                yield model


def _could_chat(folder: ModelFolder) -> bool:
    config = folder.read_json("config.json")
    family = (config.get("text_config") or config).get("model_type")
    if family not in FAMILIES or config.get("quantization_config"):
        return False
    return (folder.path / "chat_template.jinja").is_file() or "chat_template" in folder.read_json(TOKENIZER_FILES[1])


def _listed(model: str, prepared: PreparedFiles) -> Listed:
    downloaded = hub.is_downloaded(model)
    begun = hub.is_hub_id(model) and any(repository(model).glob("blobs/*.incomplete"))
    return Listed(model, entry_for(model), downloaded, begun and not downloaded, _disk_bytes(model), prepared.size())


def delete_model(model: str, prepared: Path | None = None) -> int:
    """Give the bytes freed. Other revisions keep their files. Its caches stay, and serve again if it comes back."""
    if hub.is_folder(model):
        raise PrereadError(f"{model} is a folder of yours, and Preread deletes only what is in the hub cache.")
    if not hub.is_hub_id(model) or not repository(model).is_dir():
        raise PrereadError(f"{model} has not been downloaded.")
    size, folder = PreparedFiles(prepared, model).delete() + _disk_bytes(model), repository(model)
    revision = hub.find_model(model) or next(hub.cached_revisions(model), None)
    cache = huggingface_hub.scan_cache_dir(constants.HF_HUB_CACHE)
    only_this = replace(cache, repos=frozenset(each for each in cache.repos if each.repo_path.name == folder.name))
    only_this.delete_revisions(*([] if revision is None else [revision.path.name])).execute()
    for partial in folder.glob("blobs/*.incomplete"):
        partial.unlink()
    if folder.is_dir() and all(revision is not None and path == revision.path for path in folder.glob("snapshots/*")):
        rmtree(folder)  # no revision was whole enough to be listed
    if revision is not None and revision.path.exists():
        raise PrereadError(f"{model} cannot be told apart from its other revisions in {folder}. Delete it there.")
    return size - _disk_bytes(model)


def save_token(token: str) -> None:
    """Save the token where every Hugging Face program looks for it. The hub is asked whether it is valid."""
    if not token.strip():
        raise PrereadError("The access token is empty.")
    huggingface_hub.get_session().timeout = resuming.TIMEOUT_S  # its default is none, and `login` takes no other
    try:
        huggingface_hub.login(token.strip(), skip_if_logged_in=False)
    except Exception as error:
        raise PrereadError(f"The access token was not accepted ({describe(error)}).") from error


def _disk_bytes(model: str) -> int:
    if hub.is_folder(model) or not hub.is_hub_id(model):
        return 0
    return sum(path.stat().st_size for path in repository(model).rglob("*") if path.is_file() and not path.is_symlink())
