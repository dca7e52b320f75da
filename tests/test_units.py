import pytest

from preread.units import format_bytes, format_duration, format_ranges


@pytest.mark.parametrize(
    ("size", "text"),
    [(0, "0 B"), (1024, "1 KiB"), (14_260_000, "13.6 MiB"), (160 << 20, "160 MiB"), (3 << 29, "1.5 GiB")],
)
def test_bytes(size, text):
    assert format_bytes(size) == text


@pytest.mark.parametrize(
    ("seconds", "text"), [(0.304, "0.30 s"), (4.26, "4.3 s"), (75, "75 s"), (119.7, "2 min 0 s"), (7190, "2 h 0 min")]
)
def test_durations(seconds, text):
    assert format_duration(seconds) == text


def test_ranges():
    assert format_ranges([1, 3, 4, 5, 9]) == "1, 3-5, 9"
