"""Find models in folders and in the standard hub cache, and download one revision of them."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import constants, errors

from preread.atomic import atomic_path
from preread.child import run_out
from preread.errors import PrereadError, describe
from preread.models.downloading import Downloading
from preread.models.folder import TOKENIZER_FILES, WEIGHTS, WEIGHTS_INDEX, ModelFolder
from preread.models.hub_files import HubFile, list_files, repository
from preread.models.hub_files import ModelUnavailable as ModelUnavailable
from preread.units import format_bytes

# The required tokenizer files come last, so that having them means having all.
_SMALL_FILES = ("generation_config.json", "chat_template.jinja", "special_tokens_map.json", *TOKENIZER_FILES)
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_PINNED_REF = "preread"  # it stays when another program moves `main`, which would void every saved cache
_CAUSES = {
    401: "it is gated or private; give Preread an access token",
    403: "it is gated, or blocked on this network",
    429: "it is limiting requests; try again later",
}


class GatedModel(ModelUnavailable):
    """The hub will serve the model once the user has accepted its licence and given a token."""


def is_folder(model: str) -> bool:
    return bool(model) and Path(model).expanduser().is_dir()


def is_hub_id(model: str) -> bool:
    return _HUB_ID.fullmatch(model) is not None and "--" not in model and ".." not in model


def canonical_name(model: str) -> str:
    """Give a name that means the same model from any working directory."""
    return str(Path(model).expanduser().resolve()) if is_folder(model) else model


def find_model(model: str) -> ModelFolder | None:
    """Find the model without the network. Its weights may still be missing."""
    if is_folder(model):
        return ModelFolder(canonical_name(model), Path(canonical_name(model)))
    if not is_hub_id(model):
        raise PrereadError(f'The model "{model}" is neither a folder nor a Hugging Face id of the form owner/name.')
    described = [folder for folder in cached_revisions(model) if folder.has_tokenizer()]
    return max(described, key=ModelFolder.has_weights, default=None)


def cached_revisions(model: str) -> Iterator[ModelFolder]:
    """Give Preread's own first, and then the one that other programs use."""
    for ref in (_PINNED_REF, "main"):
        with suppress(OSError, ValueError):
            path = repository(model) / "snapshots" / (repository(model) / "refs" / ref).read_text().strip()
            if (path / "config.json").is_file():
                yield ModelFolder(model, path)


def _pin(folder: ModelFolder) -> None:
    refs, commit = repository(folder.name) / "refs", folder.path.name
    refs.mkdir(exist_ok=True)
    for ref in (refs / _PINNED_REF, refs / "main"):
        if not ref.exists() or (ref.name == _PINNED_REF and ref.read_text() != commit):
            with atomic_path(ref) as written:
                written.write_text(commit)


def is_downloaded(model: str) -> bool:
    folder = find_model(model) if is_folder(model) or is_hub_id(model) else None
    return folder is not None and folder.has_weights()


def fetch_description(model: str) -> ModelFolder:
    """Fetch the config and the tokenizer: a few megabytes, and enough to refuse a model or to estimate it."""
    if (found := find_model(model)) is not None:
        if not is_folder(model):
            with suppress(OSError):  # the cache may be read-only
                _pin(found)
        return found
    with _explained(model):
        if "config.json" not in list_files(model, "main"):
            raise PrereadError(f"{model} has no config.json. Preread loads transformers models, not GGUF or others.")
        config = HubFile.look_up(model, "config.json")
        present = list_files(model, config.commit)
        for file in (config, *(HubFile.look_up(model, n, config.commit) for n in _SMALL_FILES if n in present)):
            run_out(file.download())
        _pin(folder := ModelFolder(model, config.path.parent))
    return folder


def fetch_weights(folder: ModelFolder) -> Iterator[Downloading]:
    """Download the weights. Stop iterating to cancel; the next call goes on from the byte where this one stopped."""
    if is_folder(folder.name) or folder.has_weights():
        return
    model, commit = folder.name, folder.path.name
    with _explained(model):
        present = list_files(model, commit)
        if WEIGHTS in present:
            names = [WEIGHTS]
        elif WEIGHTS_INDEX in present:
            run_out(HubFile.look_up(model, WEIGHTS_INDEX, commit).download())
            names = folder.shard_names()
        else:
            raise PrereadError(f"{model} has no {WEIGHTS}. Preread loads safetensors weights only.")
        shards = [HubFile.look_up(model, name, commit) for name in names if not (folder.path / name).is_file()]
        total, done = sum(shard.size for shard in shards), 0
        needed, free = total - sum(shard.arrived_bytes() for shard in shards), shutil.disk_usage(folder.path).free
        if needed > free:
            raise PrereadError(
                f"{model} needs {format_bytes(needed)} more in {constants.HF_HUB_CACHE}, "
                f"where {format_bytes(free)} is free. Free some space, or choose a smaller model."
            )
        for shard in shards:
            for arrived in shard.download():
                yield Downloading(model, done + arrived, total)
            done += shard.size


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
    except errors.RevisionNotFoundError as error:
        raise PrereadError(f"The hub no longer has the revision of {model} that was begun. Delete it first.") from error
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        cause = f"HTTP {status}: {_CAUSES[status]}" if status in _CAUSES else f"HTTP {status}"
        raise ModelUnavailable(f"The Hugging Face hub will not serve {model} ({cause}).") from error
    except Exception as error:
        if isinstance(error, OSError) and error.errno is not None and not isinstance(error, ConnectionError):
            raise PrereadError(f"{model} cannot be saved in {constants.HF_HUB_CACHE}: {error.strerror}.") from error
        raise ModelUnavailable(
            f"{model} cannot be downloaded ({describe(error)}). Check the connection; what has arrived is kept."
        ) from error
