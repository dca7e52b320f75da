"""This progress card can also show a model's download."""

from collections.abc import Callable

from preread.models.downloading import Downloading
from preread.models.embedding import embedder_name
from preread.models.entailment import verifier_name
from preread.ui.widgets.progress_card import ProgressCard
from preread.units import format_bytes, short_name


class DownloadCard(ProgressCard):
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
