"""A link that leaves the document shows its address, and is opened only if the user says so."""

from PySide6.QtCore import QCoreApplication, QUrl, QUrlQuery
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from preread.ui.widgets import prompts

_MOST_CHARACTERS = 2000
_LINE = 70
_MAIL_FIELDS = ("subject", "body", "cc", "to")  # some mail programs would attach a file that the link names


def offer_link(parent: QWidget, address: str) -> str:
    """Ask whether to open the address, or else give why it is never opened."""
    url = QUrl(address.strip())
    if url.scheme() == "mailto":
        query = QUrlQuery(url)
        for name in {name for name, _ in query.queryItems() if name.lower() not in _MAIL_FIELDS}:
            query.removeAllQueryItems(name)
        url.setQuery(query)
    if url.host():  # in https://bank.example@other.example the user's name would pass for the site
        url.setAuthority(url.authority(QUrl.ComponentFormattingOption.FullyEncoded).rpartition("@")[2])
    shown = bytes(url.toEncoded().data()).decode("ascii")  # so no letter passes for another
    is_web = url.scheme() in ("http", "https") and bool(url.host())
    if not url.isValid() or not (is_web or url.scheme() == "mailto") or len(shown) > _MOST_CHARACTERS:
        refusal = QCoreApplication.translate("Viewer", "Preread opens only links to web pages and e-mail addresses.")
        leads = QCoreApplication.translate("Viewer", " This one leads to {}").format(address[:_MOST_CHARACTERS])
        return refusal + (leads if address else "")
    question = (
        QCoreApplication.translate("Viewer", "Open this address in your browser?")
        if is_web
        else QCoreApplication.translate("Viewer", "Write to this address in your mail program?")
    )
    lines = "\n".join(shown[at : at + _LINE] for at in range(0, len(shown), _LINE))
    verb = QCoreApplication.translate("Viewer", "Open")
    prompts.confirm(parent, f"{question}\n\n{lines}", verb, lambda: QDesktopServices.openUrl(url))
    return ""
