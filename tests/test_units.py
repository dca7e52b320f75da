import pytest

from preread.units import format_bytes, format_duration, format_ranges, format_wait, round_down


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


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0.2, "about 1 s"),
        (3.4, "about 3 s"),
        (12, "about 10 s"),
        (43, "about 40 s"),
        (57, "about 1 min"),
        (107, "about 2 min"),
        (1420, "about 25 min"),
        (3590, "about 1 h"),
        (5000, "about 1 h 30 min"),
        (40_000, "about 11 h"),
    ],
)
def test_a_guess_is_rounded_as_a_person_would_say_it(seconds, text):
    assert format_wait(seconds) == text


def test_a_count_keeps_two_figures_and_promises_no_more():
    assert [round_down(count) for count in (0.9, 7.8, 99.9, 409, 12_999)] == [0, 7, 99, 400, 12_000]


def test_ranges():
    assert format_ranges([1, 3, 4, 5, 9]) == "1, 3-5, 9"
