import random
import shutil
from collections import namedtuple
from contextlib import suppress
from itertools import islice

import pytest
import torch
from safetensors import safe_open

from preread.engine.engine import Engine
from preread.engine.files import DamagedCache, Label, load_tensors
from preread.engine.memory import memory_explained
from preread.errors import Cancelled, PrereadError
from preread.events import Prefilling
from preread.models import fingerprint
from tests.desk import finish
from tests.pdfs import filler
from tests.tiny import KINDS, save_model

PROBE = [20, 30]


def test_segments_are_labelled_safetensors_that_end_with_their_documents(desk):
    desk.add("a.pdf", filler(250))
    desk.add("b.pdf", filler(10))
    desk.prepare()
    pieces = desk.chain().pieces
    assert [(piece.document.name, len(piece.ids) == 1024) for piece in pieces] == [
        ("a.pdf", True),
        ("a.pdf", False),
        ("b.pdf", False),
    ]
    assert desk.files() == sorted(desk.library.segments.path(piece.link.key) for piece in pieces)
    with safe_open(desk.library.segments.path(pieces[0].link.key), "pt") as file:
        assert set(file.metadata()) == {"format", "fingerprint", "key", "xxh3_128"}
        assert file.get_tensor("1.keys").shape == (1024, 2, 64)


@pytest.mark.parametrize("family", KINDS)
def test_the_estimate_is_within_a_fifth_of_a_percent_of_the_files_at_4096_tokens(open_desk, tiny, family):
    desk = open_desk(tiny(family))
    probe = desk.add("a.pdf", "x")
    missing = 4096 - desk.tokens()
    desk.library.remove_document(probe)
    lines, rest = divmod(missing, 100)
    desk.add("a.pdf", "x" * (rest + 1) + ("\n" + "y" * 99) * lines)
    assert desk.prepare().tokens == 4096
    size = sum(path.stat().st_size for path in desk.files() + desk.files("checkpoints"))
    assert desk.profile.estimate(4096).disk_bytes == pytest.approx(size, rel=0.002)
    assert desk.library.segments.disk_bytes(desk.collection.id) == size


def flip(position):
    def damage(path, other):
        content = bytearray(path.read_bytes())
        content[position] ^= 0x10
        path.write_bytes(content)

    return damage


def relabel(field):
    def damage(path, other):
        with safe_open(path, "pt") as file:
            value = file.metadata()[field].encode()
        path.write_bytes(path.read_bytes().replace(value, b"0" * len(value), 1))

    return damage


DAMAGE = {
    "checksum is wrong": flip(-1000),
    "damaged": flip(9),
    "cut off": lambda path, other: path.write_bytes(path.read_bytes()[:-5]),
    "is missing": lambda path, other: path.unlink(),
    "belongs to other text": lambda path, other: shutil.copyfile(other, path),
    "another model": relabel("fingerprint"),
    "another format": relabel("format"),
}


@pytest.mark.parametrize("cause", DAMAGE)
@pytest.mark.parametrize("family", ["llama", "qwen3.5"])
def test_a_bad_segment_is_named_and_rebuilt(open_desk, tiny, family, cause):
    desk = open_desk(tiny(family))
    desk.add("a.pdf", filler(420))
    expected = desk.next_logits(PROBE)
    first, second, _ = (desk.library.segments.path(link.key) for link in desk.chain().links)
    DAMAGE[cause](second, first)
    desk.restart()
    # Fixed state is known only at the end, so a hybrid reads from the start up to the damage.
    assert desk.prepare().prefilled_tokens == (1024 if family == "llama" else 2048)
    assert len(desk.notices) == 1
    assert "a.pdf" in desk.notices[0]
    assert cause in desk.notices[0]
    assert torch.equal(desk.next_logits(PROBE), expected)
    desk.restart()
    assert desk.prepare().prefilled_tokens == 0
    assert desk.notices == []


@pytest.mark.parametrize("family", ["gemma4", "qwen3.5"])
def test_a_bad_checkpoint_is_rebuilt_from_the_one_before(open_desk, tiny, family):
    desk = open_desk(tiny(family))
    desk.add("a.pdf", filler(220))
    desk.add("b.pdf", filler(30))
    expected, last = desk.next_logits(PROBE), desk.chain().pieces[-1]
    flip(-10)(desk.library.segments.checkpoint_path(last.link.key), None)
    desk.restart()
    assert desk.prepare().prefilled_tokens == len(last.ids)
    assert "checkpoint of b.pdf is damaged" in desk.notices[0]
    assert torch.equal(desk.next_logits(PROBE), expected)


def test_checkpoints_are_few_and_another_collections_last_one_stays(open_desk, tiny):
    desk = open_desk(tiny("qwen3.5"), reserve=64)
    desk.add("0.pdf", filler(220))
    desk.prepare()
    assert len(desk.files("checkpoints")) == 1
    short, desk.collection = desk.collection, desk.library.collections.create("long")
    desk.add_paths(desk.folder / "0.pdf")
    for number in range(1, 6):
        desk.add(f"{number}.pdf", filler(220, number))
    desk.prepare()
    assert len(desk.files("checkpoints")) == 5
    desk.library.remove_document(desk.plan().documents[-1])
    assert desk.prepare().prefilled_tokens == 0
    desk.collection = short
    assert desk.prepare().prefilled_tokens == 0


@pytest.fixture
def written(monkeypatch):
    """List the folder of each file that a prefill writes."""
    from preread.backends.local import prefill

    kinds, save = [], prefill.save_tensors
    monkeypatch.setattr(
        prefill, "save_tensors", lambda path, *rest: kinds.append(path.parent.name) or save(path, *rest)
    )
    return kinds


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize("family", ["gemma4", "qwen3.5"])
def test_twenty_short_notes_leave_few_checkpoints_which_the_estimate_counts(
    open_desk, tiny, written, family, one_by_one
):
    desk = open_desk(tiny(family))
    for number in range(20):
        desk.add(f"{number}.pdf", filler(45, number))
        if one_by_one:
            assert desk.prepare().prefilled_tokens == len(desk.chain().pieces[-1].ids)
    desk.prepare()
    assert written.count("segments") == 20
    assert len(desk.files("checkpoints")) == 4
    assert written.count("checkpoints") == (20 if one_by_one else 5)
    size = desk.library.segments.disk_bytes(desk.collection.id)
    assert desk.profile.estimate(desk.tokens(), documents=20).disk_bytes == pytest.approx(size, rel=0.01)


def test_large_checkpoints_are_spaced_by_tokens_and_by_time(open_desk, tiny, written, monkeypatch):
    from preread.backends.local import prefill

    monkeypatch.setattr(prefill, "checkpoint_interval", lambda shape, placement: 2048)
    desk = open_desk(tiny("qwen3.5"))
    desk.add("a.pdf", filler(900))
    desk.prepare()
    assert "".join(kind[0] for kind in written) == "sscsscsc"
    assert len(desk.files("checkpoints")) == 1
    desk.library.storage.clear()
    written.clear()
    monkeypatch.setattr(prefill, "_MOST_UNSAVED_S", 0)
    desk.prepare()
    assert "".join(kind[0] for kind in written) == "sc" * 5


@pytest.mark.parametrize("family", KINDS)
def test_a_cancelled_prefill_resumes_at_its_last_segment(open_desk, tiny, tmp_path, family):
    desk, undisturbed = open_desk(tiny(family)), open_desk(tiny(family), tmp_path / "other")
    for each in (desk, undisturbed):
        each.add("a.pdf", filler(420))
    work = desk.preparing()
    progress = next(event for event in work if isinstance(event, Prefilling) and event.done_tokens > 1024)
    assert progress.total_tokens == desk.tokens()
    assert progress.seconds_left > 0
    desk.stop.set()
    with pytest.raises(Cancelled):
        next(work)
    desk.stop.clear()
    assert desk.prepare().prefilled_tokens == desk.tokens() - 1024
    assert torch.equal(desk.next_logits(PROBE), undisturbed.next_logits(PROBE))


@pytest.mark.parametrize("family", KINDS)
def test_removing_a_document_deletes_what_encodes_it_under_every_model(open_desk, tiny, family):
    desk = open_desk(tiny(family, 1))
    _, middle, _ = (desk.add(f"{number}.pdf", filler(20, number)) for number in range(3))
    desk.prepare()
    desk.restart(tiny(family))
    desk.prepare()
    assert "another model" in desk.notices[0]
    assert len(desk.files()) == 6
    desk.library.remove_document(middle)
    assert len(desk.files()) == 2
    has_no_checkpoint = desk.profile.shape.has_fixed_state  # so near the start
    again = desk.tokens() if has_no_checkpoint else len(desk.chain().pieces[-1].ids)
    assert desk.prepare().prefilled_tokens == again
    assert desk.ask("Who?").turn.answer_ids == desk.ask("Who?", afresh=True).turn.answer_ids


def test_a_document_removed_during_its_prefill_leaves_no_segment(desk):
    document = desk.add("a.pdf", filler(20))
    work = desk.preparing()
    next(event for event in work if isinstance(event, Prefilling))
    desk.library.remove_document(document)
    with pytest.raises(PrereadError, match="was removed"):
        list(work)
    assert desk.files() == []


def test_the_cache_is_bound_to_all_that_made_it_and_found_again(open_desk, tmp_path, monkeypatch):
    model = save_model(tmp_path / "model")
    original = shutil.copytree(model, tmp_path / "moved")
    desk = open_desk(model)
    desk.add("a.pdf", filler(20))
    desk.prepare()

    def named(folder=model, **options):
        """Give what the notice names as changed, or nothing if the cache was found."""
        desk.restart(folder, **options)
        prepared = desk.prepare()
        assert prepared.prefilled_tokens == (prepared.tokens if desk.notices else 0)
        return "".join(desk.notices).partition("differs in its ")[2].partition(".")[0]

    def edit(name, old, new):
        (model / name).write_text((model / name).read_text().replace(old, new))

    assert named(kv_bits=8) == named(weights="nf4") == "precision"
    save_model(model, seed=1)
    assert named() == "weights"
    edit("config.json", '"rms_norm_eps": 1e-06', '"rms_norm_eps": 1e-03')
    assert named() == "config"
    edit("tokenizer.json", "<think>", "<ponder>")
    assert named() == "tokenizer"
    edit("chat_template.jinja", "{{ m.role }}", "{{ m.role }}:")
    assert named() == "chat template"
    assert named(original) == named(original, context=4096) == ""
    monkeypatch.setattr(fingerprint, "CACHE_FORMAT", "a later one")
    assert named(original) == "format"


def test_weights_that_change_while_the_model_is_unloaded_never_meet_the_old_cache(open_desk, tmp_path):
    desk = open_desk(save_model(tmp_path / "model"))
    desk.add("a.pdf", "text")
    desk.prepare()
    desk.backend.unload()
    save_model(tmp_path / "model", seed=1)
    with pytest.raises(PrereadError, match="have changed since it was chosen"):
        desk.ask("Who?")


def test_no_flipped_byte_of_a_header_changes_what_is_restored(desk):
    desk.add("a.pdf", "text")
    cache, [link] = finish(desk.preparing())[0].cache, desk.chain().links
    path, expected = desk.library.segments.path(link.key), {n: t.clone() for n, t in cache.segment(0).items()}
    sound, noticed = path.read_bytes(), 0
    for position in range(header := 8 + int.from_bytes(sound[:8], "little")):
        path.write_bytes(sound[:position] + bytes([sound[position] ^ 1]) + sound[position + 1 :])
        try:
            load_tensors(path, Label(link.fingerprint, link.key), cache.segment(0))
            assert all(torch.equal(cache.segment(0)[name], tensor) for name, tensor in expected.items())
        except DamagedCache:
            noticed += 1
    assert noticed > 0.9 * header


@pytest.mark.parametrize("seed", range(6))
def test_any_order_of_add_remove_cancel_and_resume_equals_a_fresh_prefill(open_desk, tiny, tmp_path, seed):
    chance, model = random.Random(seed), tiny(KINDS[seed % 3])
    desk = open_desk(model)
    desk.add("first.pdf", filler(20))
    for number in range(12):
        documents = desk.plan().documents
        match chance.choice(["add", "add", "remove", "cancel", "give way", "read", "restart"]):
            case "add" if len(documents) < 4:
                desk.add(f"{number}.pdf", filler(chance.choice([5, 60, 210]), number + 1))
            case "remove" if len(documents) > 1:
                desk.library.remove_document(chance.choice(documents))
            case "cancel" | "give way" as how:
                work = desk.preparing()
                list(islice(work, chance.randint(1, 7)))
                with suppress(Cancelled):
                    work.throw(Cancelled()) if how == "cancel" else work.close()
            case "read":
                desk.prepare()
            case _:
                desk.restart()
    fresh = open_desk(model, tmp_path / "fresh")
    fresh.add_paths(*(desk.folder / document.name for document in desk.plan().documents))
    assert torch.equal(desk.next_logits(PROBE), fresh.next_logits(PROBE))
    assert [path.name for path in desk.files()] == [path.name for path in fresh.files()]


def test_too_little_memory_is_refused_unless_overruled(desk, tiny, free_memory):
    desk.add("a.pdf", "text")
    free_memory(1 << 20)
    desk.restart(tiny())
    with pytest.raises(PrereadError, match="of RAM, and 1 MiB is free"):
        desk.prepare()
    desk.restart(tiny(), ignore_estimate=True)
    assert desk.prepare().prefilled_tokens > 0


def test_too_little_disk_is_said_before_the_prefill(desk, monkeypatch):
    desk.add("a.pdf", "text")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(1024))
    with pytest.raises(PrereadError, match="where 1 KiB is free"):
        desk.prepare()


@pytest.mark.parametrize("family", KINDS)
def test_running_out_of_memory_retries_in_smaller_chunks_then_explains(open_desk, tiny, monkeypatch, family):
    desk, forward, most, passed = open_desk(tiny(family)), Engine._forward, 0, []
    desk.add("a.pdf", filler(300))
    desk.engine()

    def short_of_memory(engine, cache, ids, *rest, **more):
        logits = forward(engine, cache, ids, *rest, **more)  # the fixed state has moved by the time it fails
        if cache.cursor.segments and len(ids) > most:
            with memory_explained("reading"):
                raise torch.OutOfMemoryError("CUDA out of memory")
        passed.append(len(ids))
        return logits

    with monkeypatch.context() as patch:
        patch.setattr(Engine, "_forward", short_of_memory)
        with pytest.raises(PrereadError, match=r"Memory ran out.*fewer cache bits"):
            desk.prepare()
        assert len(desk.files()) == 1
        most, passed = 64, []
        assert desk.prepare().prefilled_tokens == desk.tokens() - 1024
        assert "smaller steps" in desk.notices[-1]
        assert max(passed) == 64
    found = desk.next_logits(PROBE)
    fresh = open_desk(tiny(family), desk.folder / "fresh")
    fresh.add("a.pdf", filler(300))
    torch.testing.assert_close(found, fresh.next_logits(PROBE), atol=2e-3, rtol=0)
