import shutil

import pytest

from preread.errors import PrereadError
from preread.library.library import Library
from preread.library.storage import NoRoom
from tests.desk import finish
from tests.pdfs import filler


def collection(desk, name, words=60):
    desk.collection = desk.library.collections.create(name)
    desk.add(f"{name}.pdf", filler(words))
    desk.ask("Who?", max_tokens=1)
    return desk.collection


def cached(desk):
    return sorted(usage.collection_name for usage in desk.library.storage.usage())


def test_the_least_recently_used_goes_under_any_model_and_documents_and_chats_stay(desk, tiny):
    first = collection(desk, "a")
    desk.restart(tiny(seed=1))
    second = collection(desk, "b")
    desk.restart(tiny())
    desk.collection = first
    desk.ask("Who?", max_tokens=1)
    storage = desk.library.storage
    storage.set_limit(storage.used_bytes() * 5 // 4)
    collection(desk, "d")
    assert cached(desk) == ["a", "d"]
    assert "were used longest ago were deleted" in desk.notices[0]
    assert storage.used_bytes() == sum(path.stat().st_size for path in desk.files())
    assert storage.used_bytes() <= storage.limit()
    assert len(desk.library.chats.of(second.id)) == 1
    assert len(desk.files("documents")) == 1
    desk.collection = second
    assert desk.prepare().prefilled_tokens > 0


def test_a_chain_is_evicted_from_its_end(desk):
    collection(desk, "a", words=450)
    storage, pieces = desk.library.storage, desk.chain().pieces
    storage.set_limit(storage.used_bytes() - 1)
    storage.set_limit(None)
    assert desk.prepare().prefilled_tokens == len(pieces[-1].ids)


def test_what_cannot_fit_the_limit_is_refused_and_evicts_nothing(desk):
    collection(desk, "a")
    desk.library.storage.set_limit(desk.library.storage.used_bytes())
    with pytest.raises(NoRoom, match="Raise it on the storage page"):
        collection(desk, "b", words=300)
    assert cached(desk) == ["a"]


def test_a_collection_over_the_limit_is_prefilled_as_far_as_it_fits_and_still_answers(open_desk, tiny, tmp_path):
    desk = open_desk(tiny(), tmp_path / "own", context=1024)
    desk.add("a.pdf", *(filler(100, seed) for seed in range(6)))
    desk.library.storage.set_limit(desk.profile.disk_bytes(1600))
    assert 0 < desk.prefill_ahead() <= 1600
    assert desk.ask("Who?", everything=True, max_tokens=1).turn.evidence.pages_read == 6
    assert desk.library.storage.used_bytes() <= desk.library.storage.limit()


def test_prefilling_ahead_evicts_the_collections_other_caches(open_desk, tiny, tmp_path):
    desk = open_desk(tiny(), tmp_path / "own", context=1024)
    documents = [desk.add(f"{number}.pdf", filler(40, number)) for number in range(4)]
    for document in documents[1::2]:
        desk.ask("Who?", only=frozenset([document.id]), max_tokens=1)
    desk.library.storage.set_limit(desk.profile.disk_bytes(sum(desk.plan().sizes) + 50))
    assert desk.prefill_ahead() == sum(desk.plan().sizes)


@pytest.mark.parametrize("loss", ["drive", "database"])
def test_caches_that_were_out_of_reach_are_deleted_later(desk, tmp_path, loss):
    collection(desk, "a")
    (drive := tmp_path / "drive").mkdir()
    finish(desk.library.storage.move(drive))
    if loss == "drive":  # its mount point stays
        drive.rename(tmp_path / "away")
        drive.mkdir()
        finish(desk.library.storage.move(None))
        drive.rmdir()
        (tmp_path / "away").rename(drive)
    else:
        desk.library.directory.database.unlink()
    Library(desk.library.folder).close()
    assert list(drive.iterdir()) == []


def test_clear_takes_one_collection_or_all(desk):
    first, _ = collection(desk, "a"), collection(desk, "b")
    assert desk.library.storage.clear(first.id) > 0
    assert cached(desk) == ["b"]
    desk.library.storage.clear()
    assert desk.files() == []
    assert desk.prepare().prefilled_tokens > 0


def test_moved_caches_are_found_and_a_missing_drive_is_named(desk, tmp_path):
    collection(desk, "a", words=300)
    storage, drive, files = desk.library.storage, tmp_path / "drive", desk.files()
    drive.mkdir()
    cancelled = storage.move(drive)
    next(cancelled)
    next(cancelled)
    cancelled.close()
    assert desk.files() == files
    assert list(drive.iterdir()) == []
    finish(storage.move(drive))
    desk.restart()
    assert desk.files() == []
    assert len(list(drive.rglob("*.safetensors"))) == 2
    assert desk.prepare().prefilled_tokens == 0
    shutil.move(drive, tmp_path / "unplugged")
    desk.restart()
    with pytest.raises(PrereadError, match="Connect its drive"):
        desk.prepare()
    shutil.move(tmp_path / "unplugged", drive)
    finish(storage.move(None))
    assert desk.files() == files
    assert list(drive.iterdir()) == []
    assert desk.prepare().prefilled_tokens == 0
