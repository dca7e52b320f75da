"""A progress card has a line of text over a bar, beside one button."""

from collections.abc import Callable

from PySide6.QtWidgets import QFrame, QProgressBar

from preread.models.downloading import Downloading
from preread.models.embedding import embedder_name
from preread.models.entailment import verifier_name
from preread.ui.widgets.buttons import button
from preread.ui.widgets.labels import label
from preread.ui.widgets.layouts import hbox, vbox
from preread.units import format_bytes, format_wait, short_name


class ProgressCard(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.text = label()
        self.bar = QProgressBar(textVisible=False)
        self.bar.setAccessibleName(self.tr("Progress"))
        self._action: Callable[[], object] | None = None
        self.button = button("", lambda: self._action and self._action())
        lines = vbox(self.text, self.bar)
        hbox(lines, self.button, parent=self, margins=(14, 10, 10, 10), spacing=14, stretched=lines)

    def present(
        self, text: str, share: float | None, verb: str = "", action: Callable[[], object] | None = None
    ) -> None:
        """Show the card. A share of None has no bar, and a negative one a bar without an end."""
        self.text.setText(text)
        self.bar.setVisible(share is not None)
        self.bar.setRange(0, 0 if share is not None and share < 0 else 1000)
        self.bar.setValue(round(1000 * max(share or 0, 0)))
        self._action = action
        self.button.setText(verb)
        self.button.setVisible(action is not None)
        self.show()

    def time_left(self, seconds: float | None) -> str:
        """Give the end of a line, which is empty where the time cannot be told."""
        return self.tr(", {} left").format(format_wait(seconds)) if seconds else ""

    def present_download(
        self, download: Downloading | None, seconds_left: float | None, cancel: Callable[[], object]
    ) -> None:
        if download is None:
            self.hide()
            return
        helpers = {
            verifier_name(): self.tr("the helper that checks answers"),
            embedder_name(): self.tr("the helper that searches"),
        }
        name, done, total = (
            helpers.get(download.model, short_name(download.model)),
            download.done_bytes,
            download.total_bytes,
        )
        if not total:
            text = self.tr("Asking Hugging Face for {}…").format(name)
        elif done == total:
            text = self.tr("Checking the download of {}…").format(name)
        else:
            text = self.tr("Downloading {}: {} of {}").format(name, format_bytes(done), format_bytes(total))
            text += self.time_left(seconds_left)
        self.present(text, done / total if done < total else -1, self.tr("Cancel"), cancel)
