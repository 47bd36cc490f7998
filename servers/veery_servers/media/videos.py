"""Copies a video's picture and sound, not encoded again, into a new container that has no metadata."""

from math import ceil
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Stream
from PIL import Image

from veery_mesh import InvalidArgument
from veery_servers.media import formats, images

# What browsers play. No other decoder is given a stranger's bytes.
_CODECS = {
    "mp4": ("h264", "hevc", "vp9", "av1", "aac", "mp3", "opus"),
    "webm": ("vp8", "vp9", "av1", "opus", "vorbis"),
}
_DECODERS = "h264,hevc,vp8,vp9,libdav1d,aac,mp3float,opus,vorbis"
# With its index first, a video plays before all of it has arrived. Every replica writes the same bytes.
_OUTPUT_OPTIONS = {"movflags": "+faststart", "fflags": "+bitexact"}
_POSTER_SIDE = 2048


def clean(source: Path, target: Path, thumbnail: Path, content_type: str, most_pixels: int) -> formats.Shape:
    kind = content_type.removeprefix("video/")
    options = {"codec_whitelist": _DECODERS, "max_pixels": str(most_pixels), "threads": "1"}
    try:
        with av.open(source, "r", kind, options, metadata_errors="ignore") as video:
            _copy(video, _streams(video, kind, most_pixels), target, kind)
        with av.open(target, "r", kind, options) as video:
            video.streams.video[0].codec_context.options = options
            frame = next(video.decode(video=0), None)
            if frame is None:
                raise formats.damaged(content_type)
            width, height = (
                (frame.height, frame.width) if frame.rotation % 180 else (frame.width, frame.height)
            )
            shape = formats.Shape(width, height, (video.duration or 0) * 1000 // av.time_base)
        images.write_thumbnail(_poster(frame), thumbnail)
    except MemoryError:
        raise formats.too_many(formats.VIDEO_MEMORY_MEGABYTES, "MiB of memory") from None
    except (av.FFmpegError, ValueError, IndexError):
        raise formats.damaged(content_type) from None
    return shape


def _poster(frame: av.VideoFrame) -> Image.Image:
    """It is shrunk first, since an 8K frame takes over 100 MB at each step."""
    step = ceil(max(frame.width, frame.height) / _POSTER_SIDE)
    small = frame.reformat(ceil(frame.width / step), ceil(frame.height / step), "rgb24", interpolation="AREA")
    poster: Image.Image = small.to_image()  # type: ignore[no-untyped-call]
    return poster.rotate(frame.rotation, expand=True)


def _streams(video: InputContainer, kind: str, most_pixels: int) -> list[Stream]:
    """Other tracks are dropped: cameras keep their GPS logs in them."""
    if not video.streams.video:
        raise InvalidArgument("the file has no video track, or is cut short", "BAD_MEDIA")
    picture = video.streams.video[0]
    streams: list[Stream] = [picture, *video.streams.audio[:1]]
    for stream in streams:
        if not stream.codec_context or stream.codec_context.codec.canonical_name not in _CODECS[kind]:
            raise InvalidArgument(
                f"the {stream.type} track's codec is not one of {', '.join(_CODECS[kind])}", "BAD_MEDIA_TYPE"
            )
    if picture.width * picture.height > most_pixels:
        raise formats.too_many(most_pixels, "pixels")
    return streams


def _copy(video: InputContainer, streams: list[Stream], target: Path, kind: str) -> None:
    # Many entries of an index can point to the same bytes, which would make the copy far larger.
    room = video.size or 0
    with av.open(target, "w", kind, container_options=_OUTPUT_OPTIONS) as output:
        copies = {stream.index: output.add_stream_from_template(stream, opaque=True) for stream in streams}
        if streams[0].codec_context.codec.canonical_name == "hevc":
            # FFmpeg would write `hev1`, and Apple's players, whose cameras make these, take only `hvc1`.
            copies[streams[0].index].codec_context.codec_tag = streams[0].codec_context.codec_tag
        for packet in video.demux(streams):
            if packet.is_corrupt or (room := room - packet.size) < 0:
                raise formats.damaged(f"video/{kind}")
            if packet.size:
                packet.stream = copies[packet.stream.index]
                output.mux(packet)
