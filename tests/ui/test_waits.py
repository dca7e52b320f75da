import pytest

from preread.models.downloading import Downloading
from preread.ui.state.pace import Pace
from preread.ui.widgets.download_card import DownloadCard


def test_the_pace_is_the_recent_one_and_leaves_out_what_was_done_before():
    now = 0
    pace = Pace(lambda: now)
    assert pace.seconds_left("a", 0, 1000) is None
    now = 60  # getting ready, and finding most of it done by an earlier try
    assert pace.seconds_left("a", 500, 1000) is None
    now = 61
    assert pace.seconds_left("a", 510, 1000) is None
    now = 70
    assert pace.seconds_left("a", 600, 1000) == pytest.approx(40)
    for done in range(601, 701):
        now += 1
        left = pace.seconds_left("a", done, 1000)
    assert left == pytest.approx(300)
    now += 5
    assert pace.seconds_left("b", 800, 1000) is None


def test_a_download_says_its_time_only_once_that_is_known(qtbot):
    qtbot.addWidget(card := DownloadCard())
    said = []
    for done, seconds in ((0, None), (1 << 30, 107), (4 << 30, 20)):
        card.present_download(Downloading("some/model", done, 4 << 30), seconds, lambda: None)
        said.append(card.text.text())
    assert said == [
        "Downloading model: 0 B of 4 GiB",
        "Downloading model: 1 GiB of 4 GiB, about 2 min left",
        "Checking the download of model…",
    ]
