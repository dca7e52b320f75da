import pytest

from preread.ui.state.model_control import State
from tests.pdfs import filler, write_pdf
from tests.stand_in_hub import TOKEN

SMALL = "HuggingFaceTB/SmolLM2-360M-Instruct"


@pytest.fixture
def window(user, tiny, tmp_path):
    window = user.start(tiny(), [write_pdf(tmp_path / "a.pdf", filler(400))])
    user.settle()
    return window


def choose(box, value):
    box.setCurrentIndex(box.findData(value))
    box.activated.emit(box.currentIndex())


def test_first_run(user, hub_server, tiny, free_memory):
    free_memory(16 << 30)
    hub_server.models[SMALL] = tiny()
    window = user.start()
    page = window.chat.setup
    assert window.chat.pages.currentWidget() == page
    assert page.offer.text() == "Recommended: SmolLM3-3B"
    user.click("Download 5.7 GiB")
    user.settle()
    assert page.offer.text() == "Next best: Qwen3.5-2B"
    user.click("Download 4.2 GiB")
    user.settle()
    assert "will not serve Qwen/Qwen3.5-2B" in page.problem.text()
    assert page.offer.text() == "Next best: SmolLM2-360M-Instruct"

    hub_server.gate.clear()
    user.click("Download 690 MiB")
    user.wait(lambda: window.model.download.done_bytes)
    assert page.progress.text.text().startswith("Downloading SmolLM2-360M-Instruct: ")
    user.click("Cancel")
    hub_server.gate.set()
    user.settle()
    assert window.model.state is State.NO_MODEL
    user.click("Download 690 MiB")
    user.settle()
    user.click("Try the sample")
    user.settle()
    assert user.rows()["sample.pdf"] == "Ready · 3 pages"
    hub_server.models.clear()
    assert user.start().model.options.model == SMALL


def test_a_folder_that_is_no_model_is_refused_and_another_can_be_chosen(user, tiny, tmp_path):
    window = user.start(tmp_path)
    assert "no config.json" in window.chat.setup.problem.text()
    window.model.use(window.model.options_for(str(tiny())))
    user.settle()
    assert window.model.state is State.READY


def test_what_if_moves_the_bar_and_switching_back_finds_the_old_cache(user, window, tiny):
    panel, boxes = window.memory, window.memory.what_if
    exact = dict(panel.bar.parts)
    choose(boxes.bits_box, 4)
    choose(boxes.weights_box, "nf4")
    assert dict(panel.bar.parts)["cache"] < exact["cache"] / 3
    assert dict(panel.bar.parts)["weights"] < exact["weights"]
    assert window.model.profile.placement.kv_bits == 16
    assert panel.measured["total"].text() == "–"
    user.click("Back")
    assert dict(panel.bar.parts) == exact

    window.model.use(window.model.options_for(str(tiny("qwen3.5"))))
    user.settle()
    assert window.workspace.prefills.prepared.prefilled_tokens == user.tokens()
    assert "of fixed state" in panel.fixed_state.text()
    choose(boxes.model_box, str(tiny()))
    user.settle()
    assert dict(panel.bar.parts) == exact
    user.click("Apply")
    user.settle()
    assert window.workspace.prefills.prepared.prefilled_tokens == 0
    assert not boxes.is_trying
    assert user.problems() == []


@pytest.mark.parametrize(("button", "bits"), [("Use 8-bit cache", 8), ("Read it anyway", 16)])
def test_where_it_does_not_fit_one_click_finds_a_way(user, window, free_memory, tmp_path, button, bits):
    free_memory(window.model.profile.estimate(user.tokens()).total_bytes + 1)
    window = user.start()
    user.drop(write_pdf(tmp_path / "b.pdf", filler(20)))
    user.settle()
    assert "more than is free, so the volumes are smaller" in window.memory.warning.text()
    assert window.memory.volumes.isVisible()
    user.click(button)
    user.settle()
    assert user.rows()["b.pdf"] == "Ready · 1 page"
    assert window.model.profile.placement.kv_bits == bits
    assert not window.memory.volumes.isVisible()


def test_where_not_even_a_small_volume_fits_nothing_is_prefilled(user, tiny, free_memory, tmp_path):
    free_memory(1 << 20)
    window = user.start(tiny(), [write_pdf(tmp_path / "a.pdf", "text")])
    user.settle()
    assert user.rows()["a.pdf"].startswith("Does not fit")
    assert "No setting of this model fits" in window.memory.warning.text()
    user.click("Read it anyway")
    user.settle()
    assert user.rows()["a.pdf"] == "Ready · 1 page"


def test_the_panel_warns_between_the_useful_and_the_advertised_context(user, window, monkeypatch):
    from preread.backends.local import profile
    from preread.models.catalogue import Entry

    assert not window.memory.warning.isVisible()
    monkeypatch.setattr(profile, "entry_for", lambda name: Entry(name, "", 1, 8192, 1024, False))
    window = user.start()
    user.settle()
    assert window.memory.volumes.isVisible()
    window = user.start(context=8192)
    user.settle()
    assert "handles about 1,024 well" in window.memory.warning.text()


@pytest.mark.parametrize("by_hand", [True, False])
def test_an_unloaded_model_is_freed_and_comes_back_for_a_question(user, window, by_hand):
    import weakref

    loaded = weakref.ref(window.model._backend._engine.parts.modules["lm_head"])
    if by_hand:
        window.menus.unload_action.trigger()
    else:
        window.model.set_idle_minutes(0.001)
    user.wait(lambda: window.model.state is State.UNLOADED)
    assert loaded() is None
    assert window.memory.measured["weights"].text() == "–"
    window.model.set_idle_minutes(0)
    window.model._backend.profile.prompter.end_ids = range(1000)  # any token ends the answer
    user.ask("Who?")
    assert window.model.state is State.READY
    assert window.conversation.turns[0].stats.cached_tokens == user.tokens()


def test_the_models_page_takes_a_gated_id_and_its_token_and_deletes(user, window, hub_server, tiny):
    hub_server.models["some/gated"] = tiny("qwen3")
    hub_server.gated.add("some/gated")
    window.menus.show_models()
    page = user.dialog()
    user.click("From Hugging Face…")
    user.enter("some/gated")
    user.settle()
    assert "accept its licence" in page.problem.text()
    user.enter(TOKEN)
    user.settle()
    assert window.model.options.model == "some/gated"
    page.choose(str(tiny()))
    user.click("Use")
    user.settle()
    page.choose("some/gated")
    user.click("Delete…")
    user.click("Delete")
    user.settle()
    assert not page.delete_button.isEnabled()
    assert page.download_button.isEnabled()


def test_what_if_uses_the_network_only_when_its_button_is_pressed(user, window, hub_server, tiny):
    boxes, requests = window.memory.what_if, []
    hub_server.models[SMALL], hub_server.before_request = tiny("qwen3.5"), requests.append
    choose(boxes.model_box, SMALL)
    user.settle()
    assert requests == []
    assert boxes.fetch_note.isVisible()
    user.click("Fetch its description")
    user.settle()
    assert boxes.shown()[0].folder.name == SMALL
    assert boxes.apply_button.text() == "Download and apply"
    assert hub_server.transfers == []


def test_the_first_preparation_shows_its_progress_and_can_be_cancelled(user, tiny, tmp_path, monkeypatch):
    import threading

    from preread.engine import loading
    from tests.pdfs import write_pdf

    gate, pack = threading.Event(), loading._Loader.pack

    def held(loader, group, names):
        if group == "layer-0" and loader.parts.source.name == str(tiny()):
            gate.wait(60)
        return pack(loader, group, names)

    monkeypatch.setattr(loading._Loader, "pack", held)
    window = user.start(model=str(tiny()))
    window.workspace.add([write_pdf(tmp_path / "a.pdf", "Some text.")])
    card = window.chat.activity
    user.wait(lambda: card.text.text().startswith("Preparing llama") and card.bar.value() > 50)
    user.wait(lambda: window.workspace.prefills._jobs)
    user.click("Cancel", within=card)
    gate.set()
    user.settle()
    assert window.model.state is State.UNLOADED
    user.click("Resume", within=card)
    user.settle()
    assert user.rows()["a.pdf"].startswith("Ready")
    assert user.problems() == []


def test_the_panel_counts_the_prepared_weights_and_says_what_a_small_cache_costs(user, window):
    panel = window.memory
    assert "prepared weights take another" in panel.prepared.text()
    assert not panel.speed.isVisible()
    panel.what_if.bits_box.setCurrentIndex(2)
    panel.what_if.bits_box.activated.emit(2)
    assert panel.speed.isVisible()
    assert "The 4-bit cache saves memory and costs speed" in panel.speed.text()
