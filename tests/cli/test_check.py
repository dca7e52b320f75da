from pathlib import Path

import pytest

from preread import Preread
from preread.answering.session import NO_VERIFIER
from preread.backends.local import companions
from preread.models.entailment import DEFAULT_VERIFIER

TRUE, FALSE, FOREIGN = "The Supplier has no liability for delay.", "Smoking is allowed in all rooms.", "Cats can swim."

pytestmark = pytest.mark.usefixtures("parse_here")


@pytest.fixture
def terms(run):
    Path("terms.txt").write_text("The Supplier is not liable for delay. Smoking is forbidden in all rooms.")
    return "terms.txt"


def test_each_sentence_is_supported_contradicted_or_not_found(run, terms, entailment, tmp_path):
    found = run("check", terms, f"{TRUE} {FALSE} {FOREIGN}", "--json").json
    verdicts = [(claim["verdict"], claim["citations"], claim["contradicted_by"]) for claim in found["claims"]]
    assert verdicts == [("cited", [0], []), ("unsupported", [], [1]), ("unsupported", [], [])]
    assert found["citations"][1]["quote"] == "Smoking is forbidden in all rooms."
    assert "1 supported, 1 contradicted, 1 not found" in run("check", terms, f"{TRUE} {FALSE} {FOREIGN}").out
    assert not any((tmp_path / "data" / "segments").iterdir())
    with Preread() as app:
        assert app.check(terms, FALSE).claims[0].contradicted_by == [0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_gives_an_object_for_each_line(run, terms, encoding):
    Path("claims.txt").write_bytes(f"{FALSE}\r\n\r\n---\r\n{FOREIGN}\r\n".encode(encoding))
    lines = run("check", terms, "--claims", "claims.txt", "--json", status=1).lines
    assert [line["text"] for line in lines] == [FALSE, "---", FOREIGN]
    assert ["error" in line for line in lines] == [False, True, False]


def test_a_text_or_a_file_is_needed(run, terms):
    assert "either a text or --claims" in run("check", terms, status=2).err
    Path("empty.txt").write_text("\n")
    assert "holds no texts" in run("check", terms, "--claims", "empty.txt", status=1).err


def test_the_verifier_comes_with_a_models_download(run, hub_server, tiny, monkeypatch):
    monkeypatch.delenv("PREREAD_VERIFIER")
    hub_server.models |= {"some/model": tiny(), DEFAULT_VERIFIER: tiny(seed=1)}
    run("models", "use", "some/model")
    assert run("models", "--json").json["verifier"] == {"id": DEFAULT_VERIFIER, "downloaded": True}


def test_without_it_preread_works_says_so_and_does_not_keep_trying(run, terms, hub_server, tiny, monkeypatch):
    monkeypatch.delenv("PREREAD_VERIFIER")
    hub_server.models["some/model"] = tiny()
    assert f"models download {DEFAULT_VERIFIER}" in run("models", "use", "some/model").err
    hub_server.models[DEFAULT_VERIFIER] = tiny(seed=1)
    for model in ("some/model", tiny()):
        found = run("check", terms, "Smoking is forbidden.", "--model", model, "--json").json
        assert found["claims"][0]["verdict"] == "cited"
        assert found["warnings"][0].startswith(NO_VERIFIER)
    run("models", "download", DEFAULT_VERIFIER)
    assert not companions.VERIFIER.is_missing()
