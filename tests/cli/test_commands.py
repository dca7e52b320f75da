import os
import shutil
import socket
import subprocess
import sys

import pytest

from tests.pdfs import filler, pdf_writer, write_pdf


def test_add_ask_list_remove(run, tmp_path):
    estimated = run("estimate", "a.pdf", "--json").json
    added = run("add", "lease", "a.pdf", "--json").json
    assert added["documents"][0]["file"] == "a.pdf"
    assert added["documents"][0]["pages"] == 2
    assert added["failed"] == []
    assert added["tokens"] == estimated["tokens"]
    assert added["prefilled_tokens"] == estimated["tokens"]
    assert added["cache_bytes"] == sum(path.stat().st_size for path in (tmp_path / "data" / "segments").iterdir())
    assert run("add", "lease", "a.pdf", "--json").json == added | {"prefilled_tokens": 0}

    asked = run("ask", "lease", "Who?", "--json", "--max-tokens", 6, "--show-prompt", "--no-focus").json
    assert asked["question"] == "Who?"
    assert asked["citations"] == []
    assert asked["coverage"] == {"pages_read": 2, "pages_total": 2}
    assert asked["stats"]["cached_tokens"] == added["tokens"]
    assert len(asked["prompt_ids"]) - asked["stats"]["prefilled_tokens"] == added["tokens"]
    assert len(asked["answer_ids"]) == 6
    assert asked["stats"]["generated_tokens"] == 6
    plain = run("ask", "lease", "Who?", "--max-tokens", 6, "--no-cache", "--no-focus")
    assert plain.out.splitlines()[0] == asked["answer"]
    assert "cut at 6 tokens" in plain.err
    assert "Who?" in run("ask", "lease", "Why?", "--chat", asked["chat"], "--max-tokens", 2, "--show-prompt").out

    listed = run("--json", "list", "lease").json
    assert listed["chats"][0] == {"id": asked["chat"], "title": "Who?", "turns": 2}
    assert listed["documents"][0]["file"] == "a.pdf"
    assert "no document named b.pdf" in run("remove", "lease", "b.pdf", status=1).err
    run("remove", "lease", "a.pdf")
    assert "has no documents" in run("ask", "lease", "Who?", status=1).err
    run("remove", "lease")
    assert run("list", "--json").json == {"collections": []}


def test_ask_follows_a_watched_folder(run, tmp_path):
    write_pdf(tmp_path / "in" / "a.pdf", "Draft one.")
    run("add", "c", "in", "--watch")
    write_pdf(tmp_path / "in" / "a.pdf", "Draft two.")
    asked = run("ask", "c", "Which?", "--show-prompt", "--max-tokens", 1)
    assert "First token in" in asked.err
    assert "tokens/s" not in asked.err  # one token has no rate
    assert "Draft two." in asked.out
    assert "Draft one." not in asked.out
    assert "has changed" in asked.err
    assert run("list", "c", "--json").json["watched"] == [str(tmp_path / "in")]
    run("remove", "c", "in")
    write_pdf(tmp_path / "in" / "a.pdf", "Draft three.")
    assert "older version" in run("ask", "c", "Which?", "--json", "--max-tokens", 1).json["warnings"][0]


def test_export(run, tmp_path):
    run("add", "lease", "a.pdf")
    assert "no chats yet" in run("export", "lease", status=1).err
    first = run("ask", "lease", "First?", "--max-tokens", 3, "--json").json
    run("ask", "lease", "Second?", "--max-tokens", 3)
    assert run("export", "lease").out.startswith("# lease\n\n## Second?")
    assert run("export", "lease", "--chat", first.pop("chat"), "--json").json["turns"] == [first]
    assert "gone" in run("export", "lease", "-o", "gone/chat.md", status=1).err
    run("export", "lease", "--format", "pdf", status=2)
    without_display = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "QT_QPA_PLATFORM")}
    subprocess.run([sys.executable, "-m", "preread", "export", "lease", "-o", "c.pdf"], env=without_display, check=True)
    assert "Second?" in run("text", "c.pdf").out


def test_each_bad_file_fails_alone_by_name_and_cause(run, tmp_path):
    (tmp_path / "empty.pdf").touch()
    (tmp_path / "cut.pdf").write_bytes((tmp_path / "a.pdf").read_bytes()[:700])
    (tmp_path / "word.pdf").write_bytes(b"PK\x03\x04 a zip file")
    (tmp_path / "bare").mkdir()
    write_pdf(tmp_path / "scan.pdf", "")
    locked = pdf_writer(["secret"])
    locked.encrypt("sesame")
    locked.write(tmp_path / "locked.pdf")
    causes = {
        "missing.pdf": "does not exist",
        "empty.pdf": "empty",
        "cut.pdf": "cut off",
        "word.pdf": "not a PDF",
        "bare": "no documents",
        "scan.pdf": "no text",
        "locked.pdf": "password",
    }
    result = run("add", "c", *causes, "a.pdf", "--json", status=1)
    assert [document["file"] for document in result.json["documents"]] == ["a.pdf"]
    assert [failure["file"] for failure in result.json["failed"]] == list(causes)
    for failure in result.json["failed"]:
        assert causes[failure["file"]] in failure["reason"]
        assert f"preread: {failure['file']}: {failure['reason']}.\n" in result.err
    assert "kept unencrypted" in run("add", "c", "locked.pdf", "--password", "sesame").err
    assert b"sesame" not in (tmp_path / "data" / "library.sqlite3").read_bytes()
    run("add", "nothing", "missing.pdf", status=1)
    assert [found["name"] for found in run("list", "--json").json["collections"]] == ["c"]


def test_a_copy_is_one_document_and_two_files_of_one_name_are_two(run, tmp_path):
    shutil.copy("a.pdf", "copy.pdf")
    write_pdf(tmp_path / "other" / "a.pdf", "different")
    result = run("add", "c", "a.pdf", "copy.pdf", "other", "--json")
    assert [document["file"] for document in result.json["documents"]] == ["a.pdf", "a (2).pdf"]
    assert run("remove", "c", "other/a.pdf", "--json").json["removed"] == ["a (2).pdf"]


def test_a_path_stands_for_a_collection_and_follows_its_file(run, tmp_path):
    def ask(path):
        return run("ask", path, "Who?", "--max-tokens", 1, "--json")

    assert ask("a.pdf").json["stats"]["cached_tokens"] == 0
    assert ask(tmp_path / "a.pdf").json["stats"]["cached_tokens"] > 0
    assert ask(write_pdf(tmp_path / "other" / "a.pdf", "1", "2", "3")).json["coverage"]["pages_total"] == 3
    write_pdf(tmp_path / "a.pdf", "a new draft")
    changed = ask("a.pdf")
    assert changed.json["coverage"]["pages_total"] == 1
    assert "has changed" in changed.err
    run("add", "b.pdf", write_pdf(tmp_path / "four.pdf", *"1234"))
    assert ask(write_pdf(tmp_path / "b.pdf", "one").name).json["coverage"]["pages_total"] == 4


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_of_questions(run, tmp_path, encoding):
    (tmp_path / "questions").write_bytes(f"A?\r\n\r\nB?\r\n{'x' * 9000}\r\nA?".encode(encoding))
    first, second, too_long, again = run(
        "ask", "a.pdf", "--questions", "questions", "--max-tokens", 6, "--json", status=1
    ).lines
    assert first["question"] == "A?"
    assert second["question"] == "B?"
    assert first["answer"] == again["answer"]
    assert len({first["chat"], second["chat"], again["chat"]}) == 3
    assert "does not fit" in too_long["error"]


def test_text_needs_no_model_and_prints_no_escape(run, tmp_path, monkeypatch):
    monkeypatch.setenv("PREREAD_MODEL", "not a model")
    result = run("text", write_pdf(tmp_path / "b\x1b[2J.pdf", "one", ""), "--json")
    assert result.json["pages"][0] == {"page": 1, "label": "1", "text": "one", "ocr": False, "unit": "page"}
    assert result.json["warnings"][0].startswith("Page 2: no text")
    assert "b\\x1b[2J.pdf" in result.err
    assert run("text", "a.pdf").out.endswith("[Page 2]\npage two\n")


def test_estimate_needs_the_config_alone(run, tmp_path):
    from preread.measure.shapes import named_config

    named_config("full", "llama-8b").save_pretrained(tmp_path / "llama")
    found = run("estimate", "--tokens", 4096, "--model", "llama", "--json").json
    assert found["kv_bytes_per_token"] == 128 << 10
    assert found["kv_bytes"] == 512 << 20
    assert found["total_bytes"] == found["weights_bytes"] + found["kv_bytes"] + found["working_bytes"]
    assert found["fits"] == (found["total_bytes"] <= found["free_bytes"])
    long = run("estimate", "--tokens", 200_000, "--model", "llama", "--ignore-estimate").out
    assert "not in one cache: the context has room for 126,976 tokens" in long
    assert "at least 2 volumes" in long


def test_models_are_listed_downloaded_chosen_and_deleted(run, hub_server, tiny, monkeypatch):
    monkeypatch.delenv("PREREAD_MODEL")
    hub_server.models["some/model"] = tiny()
    run("models", "download", "some/model")
    listed = run("models", "--json").json
    assert listed["in_use"] is None
    assert listed["models"][-1]["downloaded"] is True
    assert [row["id"] for row in listed["models"] if row["run_with_real_weights"]] == [
        "HuggingFaceTB/SmolLM3-3B",
        *(f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("1.7B", "360M", "135M")),
    ]
    run("models", "use", "some/model", "--kv-bits", 8)
    found = run("estimate", "--tokens", 1, "--json").json
    assert found["model"] == "some/model"
    assert found["kv_bits"] == 8
    assert "32k of 128k" in run("models").out
    assert "costs speed" in run("estimate", "--tokens", 1).out
    run("add", "c", "a.pdf")
    row = run("models", "--json").json["models"][-1]
    assert row["prepared_bytes"] == run("storage", "--json").json["prepared_bytes"]
    assert found["prepared_bytes"] < row["prepared_bytes"] < 1.3 * found["prepared_bytes"]  # so small a model's headers
    assert run("storage", "clear-prepared", "--json").json["freed_bytes"] == row["prepared_bytes"]
    run("ask", "c", "Who?", "--max-tokens", 1)
    freed = run("models", "delete", "some/model", "--json").json["freed_bytes"]
    assert freed == row["disk_bytes"] + row["prepared_bytes"]
    assert run("storage", "--json").json["prepared_bytes"] == 0
    assert run("models", "--json").json["in_use"] is None


def test_once_the_model_is_here_nothing_opens_a_connection(run, hub_server, tiny, monkeypatch):
    hub_server.models["some/model"] = tiny()
    run("models", "download", "some/model")
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", lambda *arguments: attempts.append(arguments))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **more: attempts.append(arguments))
    run("ask", "a.pdf", "Who?", "--max-tokens", 2, "--model", "some/model", "--weights", "nf4")
    assert attempts == []


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["ask", "nowhere", "Who?"], 1, 'no collection named "nowhere"'),
        (["ask", "a.pdf", " "], 1, "question is empty"),
        (["ask", "a.pdf", "Who?", "--chat", "zz"], 1, 'no chat "zz"'),
        (["ask", "a.pdf", "--questions", "absent"], 1, "absent"),
        (["add", "c", "a.pdf", "--model", "/no/folder"], 1, "neither a folder nor"),
        (["add", "c", "a.pdf", "--model", "."], 1, "no config.json"),
        (["add", "c", "a.pdf", "--device", "cuda:99"], 1, "cuda:99 cannot be used"),
        (["list", "--data-dir", "a.pdf"], 1, "data directory"),
        (["text", "absent.pdf"], 1, "absent.pdf: the file does not exist"),
        (["ask", "c"], 2, "either a question"),
        (["ask", "c", "Who?", "--max-tokens", "0"], 2, "at least 1"),
        (["estimate"], 2, "either files"),
        (["models", "use"], 2, "takes a model"),
        (["lsit"], 2, "neither a command nor a file"),
    ],
)
def test_mistakes_get_one_plain_line(run, arguments, status, message):
    assert message in run(*arguments, status=status).err.splitlines()[-1]


def test_commands_without_a_model_load_neither_torch_nor_qt(run):
    code = "import sys; from preread.cli.main import main; main(['text', 'a.pdf']); main(['list']); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "preread.cli.text" in modules
    assert not {"torch", "transformers", "PySide6"}.intersection(modules)


def test_a_lazy_collection_of_several_volumes(run, tmp_path):
    write_pdf(tmp_path / "long.pdf", *(filler(90, seed) for seed in range(4)), "The crane lifts 40 tonnes.")
    small = "--context", 1024, "--json"
    added = run("add", "c", "long.pdf", "--lazy", *small)
    assert added.json["volumes"] > 2
    assert added.json["prefilled_tokens"] == 0
    assert added.json["cache_bytes"] == 0
    assert f"{added.json['volumes']} volumes, {added.json['tokens']:,} tokens: about" in added.err
    part = run("ask", "c", "What does the crane lift?", "--max-tokens", 2, *small).json
    assert part["volumes"]["read"] == 1
    assert part["read"][0]["last"] == 5
    assert part["coverage"]["pages_read"] < 5
    whole = run("ask", "c", "What does the crane lift?", "--max-tokens", 2, "--all", *small).json
    assert whole["coverage"] == {"pages_read": 5, "pages_total": 5}
    assert run("add", "c", "long.pdf", *small).json["prefilled_tokens"] == 0


def test_each_and_only(run, tmp_path):
    run("add", "c", "a.pdf", write_pdf(tmp_path / "b.pdf", "Other text."))
    rows = run("ask", "c", "Who?", "--each", "--max-tokens", 3, "--json", "-o", "t.xlsx").lines
    assert [(row["file"], row["answer"], row["coverage"]["pages_total"]) for row in rows] == [
        ("a.pdf", "not stated", 2),
        ("b.pdf", "not stated", 1),
    ]
    assert (tmp_path / "t.xlsx").read_bytes().startswith(b"PK")
    assert run("ask", "c", "Who?", "--each", "--only", "b.pdf", "--max-tokens", 3).out == "b.pdf: not stated\n"
    assert "no document named z.pdf" in run("ask", "c", "Who?", "--only", "z.pdf", status=1).err
    assert "does not exist" in run("ask", "c", "Who?", "--each", "-o", "gone/t.csv", status=1).err
    run("ask", "c", "Who?", "-o", "t.csv", status=2)


def test_storage(run, tmp_path):
    size = run("add", "c", "a.pdf", "--json").json["cache_bytes"]
    listed = run("storage", "limit", "2GB", "--json").json
    assert listed["used_bytes"] == size
    assert listed["limit_bytes"] == 2 << 30
    assert listed["caches"][0]["collection"] == "c"
    assert "not a size" in run("storage", "limit", "20", status=1).err
    assert run("storage", "move", ".", "--json").json["folder"].startswith(str(tmp_path / "preread-cache-"))
    assert run("storage", "clear", "c", "--json").json["freed_bytes"] == size
    run("storage", "move", status=2)
