import shutil
import sys
from collections import namedtuple
from functools import partial
from pathlib import Path

import pytest
from huggingface_hub import constants, hf_hub_download

from preread import resuming
from preread.backends.local.profile import open_model
from preread.errors import PrereadError
from preread.events import Notice
from preread.models import hub
from preread.models.hub_files import repository
from preread.models.installed import delete_model, list_models, save_token
from preread.models.placement import Options
from tests.desk import finish
from tests.stand_in_hub import COMMIT, TOKEN
from tests.tiny import save_tokenizer, stock_model

MODEL = "some/model"


@pytest.fixture
def served(hub_server, tiny):
    hub_server.models[MODEL] = tiny()
    return hub_server


def download(model=MODEL):
    return finish(open_model(Options(model=model, device="cpu"), with_weights=True))


def listed():
    return list_models([MODEL])[-1]


def test_a_download_lands_in_the_standard_cache_and_then_needs_no_hub(served, tiny):
    from huggingface_hub import try_to_load_from_cache

    original = (tiny() / "model.safetensors").read_bytes()
    events = list(open_model(Options(model=MODEL, device="cpu"), with_weights=True))
    assert events[0].done_bytes == 0
    assert events[-1].done_bytes == len(original)
    with open(try_to_load_from_cache(MODEL, "model.safetensors"), "rb") as file:  # noqa: PTH123
        assert file.read() == original
    served.models.clear()
    assert download().folder.has_weights()
    assert served.transfers == [("model.safetensors", 0)]
    assert delete_model(MODEL) > len(original)
    assert not listed().downloaded


def test_a_cut_off_download_goes_on_from_its_last_byte_by_itself(served):
    served.cut_after = 100_000
    assert download().folder.has_weights()
    assert served.transfers == [("model.safetensors", 0), ("model.safetensors", 100_000)]


def test_a_download_that_gets_no_further_ends_and_keeps_what_has_arrived(served):
    served.cut_after = 100_000
    served.before_request = lambda request: "Range" in request.headers  # it hangs up
    with pytest.raises(hub.ModelUnavailable, match="what has arrived is kept"):
        download()
    assert listed().downloaded is False
    assert listed().partly_downloaded is True
    served.before_request = lambda request: None
    download()
    assert served.transfers == [("model.safetensors", 0), ("model.safetensors", 100_000)]
    assert listed().downloaded is True
    assert listed().partly_downloaded is False


def test_every_request_is_tried_again_after_a_passing_error(served):
    seen = set()

    def fail_once(request):
        if is_new := (request.command, request.path) not in seen:
            seen.add((request.command, request.path))
            request.send_error(503)
        return is_new

    served.before_request = fail_once
    assert download().folder.has_weights()


@pytest.mark.parametrize("stalled", ["/tree/", "config.json", "model.safetensors", "whoami"])
def test_a_hub_that_never_answers_is_given_up(served, monkeypatch, stalled):
    monkeypatch.setattr(resuming, "TIMEOUT_S", 0.2)
    served.gate.clear()
    served.before_request = lambda request: stalled in request.path and served.gate.wait(60)
    request = partial(save_token, TOKEN) if stalled == "whoami" else download
    with pytest.raises(PrereadError, match="timed out"):
        request()


@pytest.fixture
def move_main(served, tiny, tmp_path):
    """Give a function that moves `main` to a revision with other weights and the same tokenizer."""

    def move():
        if served.commit == COMMIT:
            served.older[COMMIT], served.commit, served.models[MODEL] = tiny(), "d" * 40, tiny(seed=1)

    return move


def test_all_files_come_from_one_revision_though_main_moves(served, move_main, tiny):
    served.before_request = lambda request: (
        move_main() if request.command == "GET" and "config" in request.path else None
    )
    [weights] = download().folder.weight_files()
    assert served.commit != COMMIT
    assert weights.read_bytes() == (tiny() / "model.safetensors").read_bytes()


def test_another_programs_revision_is_neither_taken_up_nor_deleted(served, move_main):
    pinned = download().folder.path
    move_main()
    theirs = [Path(hf_hub_download(MODEL, path.name)) for path in pinned.iterdir()]
    before = [path.read_bytes() for path in theirs]
    assert hub.find_model(MODEL).path == pinned
    size = (pinned / "model.safetensors").stat().st_size
    assert delete_model(MODEL) >= size
    assert not pinned.exists()
    assert [path.read_bytes() for path in theirs] == before


def test_a_begun_download_is_deleted_whole(served):
    served.gate.clear()
    work = hub.fetch_weights(hub.fetch_description(MODEL))
    next(event for event in work if event.done_bytes)
    work.close()
    delete_model(MODEL)
    assert not repository(MODEL).exists()


def test_without_symbolic_links_the_weights_are_never_on_disk_twice(served, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_SYMLINKS", True)
    work = hub.fetch_weights(folder := hub.fetch_description(MODEL))
    [*_, begun] = (path.stat().st_ino for _ in work for path in repository(MODEL).glob("blobs/*.incomplete"))
    [weights] = folder.weight_files()
    assert weights.lstat().st_ino == begun  # moved, and not copied
    assert list(repository(MODEL).glob("blobs/*")) == []


def test_a_cancelled_download_is_resumed(served):
    served.gate.clear()
    work = hub.fetch_weights(hub.fetch_description(MODEL))
    arrived = next(event.done_bytes for event in work if event.done_bytes)
    work.close()
    served.gate.set()
    assert download().folder.has_weights()
    assert served.transfers[-1] == ("model.safetensors", arrived)


def test_a_rate_limit_is_named_and_a_later_try_works(served):
    served.limited = True
    with pytest.raises(hub.ModelUnavailable, match="limiting requests; try again later"):
        download()
    served.limited = False
    download()
    assert hub.is_downloaded(MODEL)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on a file's size")
def test_a_disk_that_fills_during_a_download_keeps_what_has_arrived(served):
    import resource

    folder, limits = hub.fetch_description(MODEL), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(PrereadError, match="cannot be saved in"):
            list(hub.fetch_weights(folder))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    download()
    assert served.transfers[-1] == ("model.safetensors", 100_000)


def test_damaged_weights_are_discarded(served):
    served.spoil = True
    with pytest.raises(PrereadError, match="arrived damaged"):
        download()
    assert listed().downloaded is False
    assert listed().partly_downloaded is False


def test_shards(hub_server, tiny, tmp_path):
    stock_model(tiny()).save_pretrained(tmp_path / "shards", max_shard_size="300KB")
    save_tokenizer(tmp_path / "shards")
    hub_server.models[MODEL] = tmp_path / "shards"
    assert len(download().folder.weight_files()) == len(hub_server.transfers)
    assert len(hub_server.transfers) > 1


def test_a_gated_model_is_explained_and_opens_with_a_token(served):
    served.gated.add(MODEL)
    with pytest.raises(hub.GatedModel, match=f"accept its licence at https://huggingface.co/{MODEL}"):
        download()
    with pytest.raises(PrereadError, match="not accepted"):
        save_token("hf_wrong")
    save_token(TOKEN)
    assert download().folder.has_weights()


def test_another_kind_of_model_is_refused_before_its_weights(hub_server, tiny, tmp_path):
    hub_server.models[MODEL] = folder = shutil.copytree(tiny(), tmp_path / "copy")
    (folder / "config.json").write_text('{"model_type": "jamba"}')
    with pytest.raises(PrereadError, match="jamba"):
        download()
    assert hub_server.transfers == []


def test_pickled_weights_are_not_fetched(hub_server, tiny, tmp_path):
    hub_server.models[MODEL] = folder = shutil.copytree(tiny(), tmp_path / "copy")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(PrereadError, match="safetensors weights only"):
        download()


def test_too_little_disk_is_said_before_the_download(served, monkeypatch):
    folder = hub.fetch_description(MODEL)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(2048))
    with pytest.raises(PrereadError, match="where 2 KiB is free"):
        list(hub.fetch_weights(folder))
    assert served.transfers == []


def test_a_refused_recommendation_gives_way_to_the_next_but_a_named_model_does_not(hub_server, tiny, free_memory):
    free_memory(16 << 30)
    hub_server.models["HuggingFaceTB/SmolLM2-135M-Instruct"] = tiny()
    notices = [event.text for event in open_model(Options(device="cpu"), True) if isinstance(event, Notice)]
    assert notices[1].endswith("Taking Qwen/Qwen3.5-2B instead.")
    assert "will not serve Qwen/Qwen3.5-2B (HTTP 403: it is gated, or blocked on this network)." in notices[2]
    assert notices[2].endswith("Taking HuggingFaceTB/SmolLM2-360M-Instruct instead.")
    assert notices[3].endswith("Taking HuggingFaceTB/SmolLM2-135M-Instruct instead.")
    with pytest.raises(hub.ModelUnavailable, match="HTTP 403"):
        download("Qwen/Qwen3.5-2B")


@pytest.mark.parametrize("name", ["../..", "a/../b", "no such folder", ""])
def test_deleting_reaches_nothing_but_a_cached_model(hub_server, tiny, name):
    with pytest.raises(PrereadError, match=r"not been downloaded|folder of yours"):
        delete_model(name)
    with pytest.raises(PrereadError, match="folder of yours"):
        delete_model(str(tiny()))


def test_chat_models_that_other_programs_downloaded_are_listed(hub_server, tiny):
    from shutil import copytree

    from preread.models.hub_files import repository
    from preread.models.installed import list_models

    def put(name):
        (repository(name) / "refs").mkdir(parents=True)
        (repository(name) / "refs" / "main").write_text("abc")
        return copytree(tiny(), repository(name) / "snapshots" / "abc")

    put("other/chat")
    (put("other/base") / "chat_template.jinja").unlink()
    (put("other/unfinished") / "model.safetensors").unlink()
    (put("other/encoder") / "config.json").write_text('{"model_type": "bert"}')
    (put("other/broken") / "config.json").write_text("{")
    assert [(each.name, each.downloaded) for each in list_models([]) if each.entry is None] == [("other/chat", True)]
