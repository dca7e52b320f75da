"""These tests see Preread only as its users do, so they pass unchanged however its modules are arranged."""

import json
import shutil
from types import SimpleNamespace

import pytest

from preread.cli.main import main
from tests.released.record import FOLDER


@pytest.fixture
def preread(capsys, monkeypatch, tmp_path):
    """Run a command in this process, beside the recorded documents and models, and check its exit status."""
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PREREAD_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("PREREAD_MODEL", "llama")
    monkeypatch.delenv("PREREAD_DEBUG", raising=False)

    def run(*arguments, status=0):
        try:
            found = main([str(argument) for argument in arguments])
        except SystemExit as exit_:
            found = exit_.code
        out, err = capsys.readouterr()
        assert found == status, err
        assert "Traceback" not in err
        lines = [json.loads(line) for line in out.splitlines()] if "--json" in arguments else []
        return SimpleNamespace(out=out, err=err, lines=lines, json=lines[0] if len(lines) == 1 else None)

    return run


@pytest.fixture
def library(tmp_path):
    """Put the data directory of release 0.1.0 in place. Its saved device is the CPU."""
    shutil.unpack_archive(FOLDER / "data.zip", tmp_path / "data")
    return tmp_path / "data"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Give a stand-in hub, with an empty hub cache and no token."""
    from huggingface_hub import constants, hf_api

    from tests.stand_in_hub import StandInHub

    server = StandInHub()
    files = server.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
    monkeypatch.setattr(hf_api.api, "endpoint", server.url)
    for name in ("HF_HUB_CACHE", "HF_TOKEN_PATH", "HF_STORED_TOKENS_PATH"):
        monkeypatch.setattr(constants, name, str(tmp_path / "hub" / name))
    monkeypatch.delenv("HF_TOKEN", raising=False)
    yield server
    server.shutdown()
    server.server_close()
