"""The text of a Mastodon post's HTML."""

from html.parser import HTMLParser
from urllib.parse import urlsplit

_BLOCKS = {"p": "\n\n", "blockquote": "\n\n", "pre": "\n\n", "li": "\n"}


def text_of(html: str) -> str:
    reader = _Reader()
    reader.feed(html)
    reader.close()
    return "".join(reader.pieces).strip()


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._link, self._link_start = "", 0

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "br":
            self.pieces.append("\n")
        elif tag == "a":
            self._link, self._link_start = dict(attrs).get("href") or "", len(self.pieces)

    def handle_endtag(self, tag: str) -> None:
        if tag in _BLOCKS:
            self.pieces.append(_BLOCKS[tag])
        elif tag == "a" and self._link:
            label = "".join(self.pieces[self._link_start :])
            if label.startswith("@"):
                # Without its server, it would mention whoever has that handle here.
                self.pieces.append("" if label.count("@") > 1 else f"@{urlsplit(self._link).hostname}")
            elif not label.startswith("#") and label != self._link:
                self.pieces.append(f" ({self._link})")
            self._link = ""

    def handle_data(self, data: str) -> None:
        self.pieces.append(data)
