"""Small images and videos, made here."""

import io
import random

import av
from PIL import Image

RED, BLUE = (255, 0, 0), (0, 0, 255)
PLACE = b"Reykjavik"


def encoded(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def opened(content):
    return Image.open(io.BytesIO(content))


def halves(size=(64, 32)):
    """Red on the left and blue on the right."""
    image = Image.new("RGB", size, RED)
    image.paste(BLUE, (size[0] // 2, 0, *size))
    return image


def looks(image, at, colour):
    return all(abs(a - b) < 40 for a, b in zip(image.convert("RGB").getpixel(at), colour, strict=True))


def noise(size):
    return Image.frombytes("RGB", size, random.Random(0).randbytes(size[0] * size[1] * 3))


def video(kind="mp4", codec="libx264", size=(64, 32), rotation=0, sound=None):
    """Lasts a second, and says where it was made."""
    options = {} if kind == "webm" else {"movflags": "use_metadata_tags"}
    with av.open(file := io.BytesIO(), "w", kind, options) as output:
        output.metadata["location"] = PLACE.decode()
        picture = output.add_stream(codec, 5, width=size[0], height=size[1])
        picture.metadata["handler_name"] = PLACE.decode()
        picture.set_display_rotation(rotation)
        if sound:
            track = output.add_stream(sound, 48_000)
            silence = av.AudioFrame("fltp", "stereo", 48_000)
            silence.sample_rate, silence.pts = 48_000, 0
            for plane in silence.planes:
                plane.update(bytes(plane.buffer_size))
            output.mux([*track.encode(silence), *track.encode()])
        for _ in range(5):
            output.mux(picture.encode(av.VideoFrame.from_image(halves(size))))
        output.mux(picture.encode())
    return file.getvalue()


PIXEL = encoded(Image.new("RGB", (1, 1)), "PNG")
# Two chunks to upload, and three pieces to read.
LARGE = encoded(noise((900, 900)), "PNG", compress_level=0)
