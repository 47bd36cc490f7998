"""Writes an image anew from its pixels. Whatever else the file carried is left behind, known or not."""

import re
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image, ImageSequence

from veery_mesh import InvalidArgument
from veery_servers.media import formats

_THUMBNAIL_BOX = (640, 640)
_MOST_FRAMES = 1_000
# Equal frames are written as one, and a GIF's frame cannot last much longer than this.
_MOST_SECONDS = 600
# Each row takes memory beside its pixels. Only a PNG can have more.
_LONGEST_SIDE = 65_535
# A scan takes a few bytes to write, and a pass over every pixel to decode. Encoders write about ten.
_MOST_SCANS = 100
_JPEG_SCAN = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e]")
# Without these, the pixels would look different.
_KEPT = ("icc_profile", "transparency")
_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 90},
    "PNG": {"compress_level": 4},
    "GIF": {},
    "WEBP": {"quality": 90, "method": 2},
}
# By EXIF's orientation.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_WEBP_FLAGS_AT, _WEBP_ALPHA = 20, 0x10


def clean(source: Path, target: Path, thumbnail: Path, content_type: str, most_pixels: int) -> formats.Shape:
    kind = content_type.removeprefix("image/").upper()
    if kind == "WEBP":
        most_pixels //= 3  # its codec takes about three times the memory
    if kind == "JPEG" and len(_JPEG_SCAN.findall(source.read_bytes())) > _MOST_SCANS:
        raise formats.too_many(_MOST_SCANS, "scans")
    try:
        with Image.open(source, formats=[kind]) as image:
            frames, durations = _decode(image, kind, most_pixels)
            loop = image.info.get("loop")
    except InvalidArgument:
        raise
    except Image.DecompressionBombError:
        raise formats.too_many(most_pixels, "pixels") from None
    except Exception:  # Pillow's decoders raise many kinds
        raise formats.damaged(content_type) from None
    first, *rest = frames
    options: dict[Any, Any] = _OPTIONS[kind] | first.info
    see_through = bool(rest) and any(frame.getchannel("A").getextrema()[0] != 255 for frame in frames)
    if rest:
        if sum(durations) > _MOST_SECONDS * 1000:
            raise formats.too_many(_MOST_SECONDS, "seconds")
        options |= {"save_all": True, "append_images": rest, "duration": durations}
        options |= {} if loop is None else {"loop": loop}
        if kind == "GIF" and see_through:
            options["disposal"] = 2  # or earlier frames would show through
    first.save(target, kind, **options)
    if kind == "WEBP" and see_through:
        _declare_alpha(target)
    shape = formats.Shape(*first.size, round(sum(durations)) if rest else 0)
    write_thumbnail(first, thumbnail)
    return shape


def write_thumbnail(image: Image.Image, target: Path) -> None:
    """Shrinks `image` in place."""
    profile = image.info.get("icc_profile") if image.mode in ("RGB", "RGBA", "P") else None
    if image.mode == "I;16":
        image = image.point(lambda level: level / 256)
    if image.mode != (mode := "RGBA" if image.has_transparency_data else "RGB"):
        image = image.convert(mode)
    image.thumbnail(_THUMBNAIL_BOX)
    image.save(target, "WEBP", quality=80, icc_profile=profile)


def _decode(image: Image.Image, kind: str, most_pixels: int) -> tuple[list[Image.Image], list[float]]:
    # A JPEG's further frames are previews and depth maps.
    animated = kind != "JPEG" and getattr(image, "is_animated", False)
    frames, durations, pixels = [], [], 0
    for number, frame in enumerate(ImageSequence.Iterator(image) if animated else [image]):
        if number == _MOST_FRAMES:
            raise formats.too_many(_MOST_FRAMES, "frames")
        if max(frame.size) > _LONGEST_SIDE:
            raise formats.too_many(_LONGEST_SIDE, "pixels on a side")
        if (pixels := pixels + frame.width * frame.height) > most_pixels:
            raise formats.too_many(most_pixels, "pixels")
        if animated and number == 0 and image.info.get("default_image"):
            continue  # a PNG's stand-in, for programs that cannot animate
        upright = _upright(frame.convert("RGBA") if animated else frame)
        upright.info = {name: upright.info[name] for name in _KEPT if name in upright.info}
        frames.append(upright)
        durations.append(frame.info.get("duration", 0))
    return frames, durations


def _upright(frame: Image.Image) -> Image.Image:
    """`exif_transpose` writes the EXIF again, and so fails on a good picture that has one odd tag."""
    frame.load()
    try:
        turn = _TURNS[frame.getexif()[ExifTags.Base.Orientation]]
    except Exception:  # it has none, or none that can be read
        return frame.copy()
    return frame.transpose(turn)


def _declare_alpha(webp: Path) -> None:
    """libwebp crops each frame to what shows. If that is opaque, it says that the whole canvas is."""
    with webp.open("r+b") as file:
        head = file.read(_WEBP_FLAGS_AT + 1)
        if head[12:16] == b"VP8X":
            file.seek(_WEBP_FLAGS_AT)
            file.write(bytes([head[_WEBP_FLAGS_AT] | _WEBP_ALPHA]))
