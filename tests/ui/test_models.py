import re
import threading
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton, QLabel

from preread.models import installed
from preread.models.estimate import WINDOW_BYTES, estimate
from preread.ui.state.model_control import State
from tests.pdfs import filler, write_pdf
from tests.stand_in_hub import TOKEN

SMALL = "HuggingFaceTB/SmolLM2-360M-Instruct"
ENGINE_WORDS = re.compile(r"token|volume|segment|prefill|cache|weights|context", re.IGNORECASE)


def words_in_sight(widget):
    parts = [*widget.findChildren(QLabel), *widget.findChildren(QAbstractButton)]
    return " ".join(part.text() for part in parts if part.isVisible())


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
    assert page.good_for.text().startswith("For contracts, policies and reports.")
    assert re.match(r"Reads about [\d,]+ pages? (a minute|an hour) here \(estimated\)", page.details.text())
    user.click("Download 5.7 GiB")
    user.settle()
    assert page.offer.text() == "Next best: Qwen3.5-2B"
    assert "Untested" in page.good_for.text()
    user.click("Download 4.2 GiB")
    user.settle()
    assert "will not serve Qwen/Qwen3.5-2B" in page.problem.text()
    assert page.offer.text() == "Next best: SmolLM2-360M-Instruct"
    assert page.good_for.text().startswith("For trying Preread only.")

    hub_server.gate.clear()
    user.click("Download 690 MiB")
    user.wait(lambda: window.model.download.done_bytes)
    assert page.progress.text.text().startswith("Downloading SmolLM2-360M-Instruct: ")
    assert page.offer.text() == "Next best: SmolLM2-360M-Instruct"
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
    panel.details.set_open(True)
    exact = dict(panel.bar.parts)
    choose(boxes.bits_box, 4)
    choose(boxes.weights_box, "nf4")
    assert dict(panel.bar.parts)["cache"] < exact["cache"] / 3
    assert dict(panel.bar.parts)["weights"] < exact["weights"]
    assert window.model.profile.placement.kv_bits == 16
    assert panel.measured["total"].text() == "–"
    user.settle()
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


@pytest.mark.parametrize(("button", "bits"), [("Use less memory", 8), ("Read it anyway", 16)])
def test_where_it_does_not_fit_one_click_finds_a_way(user, window, free_memory, tmp_path, button, bits):
    free_memory(window.model.profile.estimate(user.tokens()).total_bytes + 1)
    window = user.start()
    user.drop(write_pdf(tmp_path / "b.pdf", filler(20)))
    user.settle()
    assert "more than is free, so the parts are smaller" in window.memory.warning.text()
    assert re.fullmatch(r"Fits, in \d parts", window.memory.answer.text())
    assert not ENGINE_WORDS.search(words_in_sight(window.memory))
    user.click(button)
    user.settle()
    assert user.rows()["b.pdf"] == "Ready · 1 page"
    assert window.model.profile.placement.kv_bits == bits
    assert "parts" not in window.memory.answer.text()


def test_where_not_even_a_small_volume_fits_nothing_is_prefilled(user, tiny, free_memory, tmp_path):
    free_memory(1 << 20)
    window = user.start(tiny(), [write_pdf(tmp_path / "a.pdf", "text")])
    user.settle()
    assert user.rows()["a.pdf"].startswith("Does not fit")
    assert window.memory.answer.text() == "Does not fit"
    assert "more memory than is free" in window.chat.activity.text.text()
    assert not ENGINE_WORDS.search(words_in_sight(window.chat.activity))
    assert "No setting of this model fits" in window.memory.warning.text()
    user.click("Read it anyway")
    user.settle()
    assert user.rows()["a.pdf"] == "Ready · 1 page"


def test_the_panel_warns_between_the_useful_and_the_advertised_context(user, window, monkeypatch):
    from preread.backends.local import profile
    from preread.models.catalogue import Entry

    assert not window.memory.warning.isVisible()
    monkeypatch.setattr(profile, "entry_for", lambda name: Entry(name, "", 1, 8192, 1024, False, "", 1))
    window = user.start()
    user.settle()
    assert window.memory.answer.text().startswith("Fits, in ")
    window = user.start(context=8192)
    user.settle()
    assert "handles about 1 page well" in window.memory.warning.text()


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
    window.memory.details.set_open(True)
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
    panel.details.set_open(True)
    assert "prepared weights take another" in panel.prepared.text()
    assert not panel.speed.isVisible()
    panel.what_if.bits_box.setCurrentIndex(2)
    panel.what_if.bits_box.activated.emit(2)
    assert panel.speed.isVisible()
    assert "The 4-bit cache saves memory and costs speed" in panel.speed.text()


def test_the_panel_opens_with_the_room_in_pages_and_compares_until_new_files_are_read(user, tiny, tmp_path, brake):
    window = user.start(tiny())
    user.settle()
    panel, profile = window.memory, window.model.profile
    assert panel.answer.text() == f"Room for about {profile.volume_limit // 500} pages"
    alone = estimate(profile.shape, profile.placement, replace(profile.hardware, has_window=False), 0)
    assert sum(dict(panel.bar.parts).values()) == alone.total_bytes + WINDOW_BYTES

    def add(name, count):
        brake.after = 0
        user.drop(write_pdf(tmp_path / name, *[filler(30)] * count))
        user.wait(lambda: window.workspace.prefills.progress and name in window.chat.activity.text.text())
        return int(re.fullmatch(r"Fits. Room for about (\d+) more pages", panel.answer.text())[1])

    room = add("a.pdf", 4)
    brake.after = None
    user.settle()
    assert panel.before.isHidden()
    assert add("b.pdf", 3) == pytest.approx(room - 3, abs=1)
    before = int(re.match(r"Before adding 1 document: room for about (\d+) pages", panel.before.text())[1])
    assert before == pytest.approx(room, abs=1)
    assert panel.before.isVisible()
    assert 0 < panel.bar.mark < sum(dict(panel.bar.parts).values())
    assert re.fullmatch(r"Reading: 0% done, .* left. Now at b.pdf", window.chat.activity.text.text())
    assert not ENGINE_WORDS.search(words_in_sight(panel))
    brake.after = None
    user.settle()
    assert panel.before.isHidden()
    assert panel.bar.mark is None

    left = int(re.search(r"\d+", panel.answer.text())[0])
    user.drop(write_pdf(tmp_path / "c.pdf", *[filler(30)] * left))
    user.settle()
    assert panel.answer.text() in ("Fits, with no page to spare", "Fits. Room for about 1 more page")
    user.drop(write_pdf(tmp_path / "d.pdf", *[filler(30, 1)] * 3))
    user.settle()
    assert panel.answer.text() == "Fits, in 2 parts"

    folded = panel.sizeHint().height()
    with user.qtbot.waitSignal(panel.height_changed):
        user.qtbot.keyClick(panel.details.toggle, Qt.Key.Key_Space)
    assert panel.sizeHint().height() > 3 * folded
    with user.qtbot.waitSignal(panel.hide_asked):
        user.qtbot.keyClick(panel.close_button, Qt.Key.Key_Space)


def test_a_start_is_forecast_from_the_last_one_but_never_from_the_first(user, window):
    said, card = [], window.chat.activity
    window.model.changed.connect(lambda: window.model.state is State.LOADING and said.append(card.text.text()))
    for _ in range(2):
        window.model.unload()
        window.model.load()
        user.settle()
    name = window.model.profile.short_name
    assert said[0] == f"Starting {name}…"
    assert re.fullmatch(rf"Starting {name}, .* left…", said[-1])


def test_the_models_dialog_speaks_plainly_and_walks_the_hub_cache_in_another_thread(user, window, tiny, monkeypatch):
    threads, walk = [], installed._in_the_hub_cache
    monkeypatch.setattr(installed, "_in_the_hub_cache", lambda: threads.append(threading.current_thread()) or walk())
    window.menus.show_models()
    window.memory.what_if.reset()
    user.settle()
    page = user.dialog()
    assert threads
    assert threading.main_thread() not in threads
    rows = {row.name: row for row in page.list.rows}
    assert page.list.chosen == str(tiny())
    assert rows[str(tiny())].note.endswith("a minute here (measured).")
    assert "(estimated)" in rows[SMALL].note
    assert page.list.rows[0].state.startswith("Recommended")
    assert not ENGINE_WORDS.search(words_in_sight(page) + " ".join(row.good_for + row.note for row in rows.values()))
    page.choose(SMALL)
    page.details.set_open(True)
    assert "8,192 tokens" in page.figures.text()
    page.resize(663, 344)
    user.qtbot.wait(5)
    assert (page.width(), page.height()) == (663, 344)
    user.click("Unload now")
    user.settle()
    assert window.model.state is State.UNLOADED
