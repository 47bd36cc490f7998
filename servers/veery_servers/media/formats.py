"""The types that can be uploaded, how each is known from its first bytes, and their limits."""

import re
from typing import TYPE_CHECKING, NamedTuple

from veery_mesh import InvalidArgument

if TYPE_CHECKING:
    from veery_servers.settings import Settings

THUMBNAIL_TYPE = "image/webp"
VIDEO_MEMORY_MEGABYTES = 600

_SIGNATURES = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    # HEIC and AVIF images begin as MP4 does.
    "video/mp4": rb"....ftyp(?!hei|hev|mif1|msf1|avi)",
    "video/webm": rb"\x1a\x45\xdf\xa3",
}
_LABELS = {name: name for name in _SIGNATURES} | {
    "": "",
    "application/octet-stream": "",
    # curl's default.
    "application/x-www-form-urlencoded": "",
    "image/jpg": "image/jpeg",
    "video/quicktime": "video/mp4",
}
_ACCEPTED = "a JPEG, PNG, GIF or WebP image, or an MP4, QuickTime or WebM video"


class Shape(NamedTuple):
    width: int
    height: int
    duration_ms: int


def declared(label: str) -> str:
    """The type that a label names, or nothing if it leaves that open."""
    content_type = _LABELS.get(label.partition(";")[0].strip().lower())
    if content_type is None:
        raise InvalidArgument(f"content_type is not that of {_ACCEPTED}", "BAD_MEDIA_TYPE")
    return content_type


def found(head: bytes, expected: str) -> str:
    for content_type, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            if expected not in ("", content_type):
                raise InvalidArgument(
                    f"content_type is {expected}, but the file is {content_type}", "BAD_MEDIA_TYPE"
                )
            return content_type
    raise InvalidArgument(f"the file is not {_ACCEPTED}", "BAD_MEDIA_TYPE")


def check_size(size: int, content_type: str, settings: "Settings") -> None:
    limits = {"image": settings.image_megabytes, "video": settings.video_megabytes}
    megabytes = limits.get(content_type.partition("/")[0], max(limits.values()))
    if size > megabytes * 2**20:
        raise InvalidArgument(f"the file is over the limit of {megabytes:,} MiB", "MEDIA_TOO_LARGE")


def too_many(most: int, things: str) -> InvalidArgument:
    return InvalidArgument(f"the file is over the limit of {most:,} {things}", "MEDIA_TOO_LARGE")


def damaged(content_type: str) -> InvalidArgument:
    return InvalidArgument(f"the file begins as {content_type}, but is damaged or cut short", "BAD_MEDIA")
