import errno

import pytest

from preread.atomic import atomic_path


def test_a_failed_write_leaves_the_old_file_and_names_it(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")

    def write():
        with atomic_path(path) as temporary:
            temporary.write_text("half")
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space") as raised:
        write()
    assert raised.value.filename == str(path)
    assert [(found, found.read_text()) for found in tmp_path.iterdir()] == [(path, "old")]
