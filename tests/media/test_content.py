"""What is kept of a file, and which files are refused."""

import io
import resource
import struct
import zlib

import av
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence, PngImagePlugin

import veery
from tests.api.checking import refused
from tests.media.samples import BLUE, LARGE, PIXEL, PLACE, RED, encoded, halves, looks, noise, opened, video


async def round_trip(site, content, **options):
    v, user = site.client, await site.user()
    media = await v.upload_media(user, content, **options)
    file, thumbnail = [await v.read_media(user, media.id, thumbnail=each) for each in (False, True)]
    assert media.size == len(file)
    return media, file, thumbnail


def with_location(kind):
    """Has the place in every carrier of its format, and is stored on its side."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = PLACE
    text = PngImagePlugin.PngInfo()
    text.add_text("Place", PLACE.decode())
    text.add_text("Packed", PLACE.decode(), zip=True)
    text.add_itxt("XML:com.adobe.xmp", PLACE.decode())
    text.add(b"prVt", PLACE)
    options = {"exif": exif, "xmp": PLACE, "comment": PLACE, "pnginfo": text}
    if kind == "MPO":
        options |= {"save_all": True, "append_images": [halves((8, 8))]}
    content = encoded(halves(), kind, **options)
    if kind == "JPEG":
        preview = b"JFXX\0\x10" + encoded(halves((8, 8)), "JPEG", exif=exif)
        for marker, segment in [(0xFFE0, preview), (0xFFED, b"IPTC " + PLACE)]:
            content = content[:2] + struct.pack(">HH", marker, len(segment) + 2) + segment + content[2:]
    return content + PLACE


@pytest.mark.parametrize("kind", ["JPEG", "MPO", "PNG", "WEBP", "GIF"])
async def test_an_image_loses_its_location_and_stays_upright(site, kind):
    media, *files = await round_trip(site, with_location(kind))
    assert media.content_type == f"image/{kind.replace('MPO', 'JPEG').lower()}"
    # A GIF has no orientation.
    assert (media.width, media.height) == ((64, 32) if kind == "GIF" else (32, 64))
    for content in files:
        image = opened(content)
        image.load()
        assert PLACE not in content + repr(image.info).encode()
        assert (dict(image.getexif()), getattr(image, "n_frames", 1)) == ({}, 1)
        assert image.size == (media.width, media.height)
        assert looks(image, (4, 4), RED)
        assert looks(image, (media.width - 4, media.height - 4), BLUE)


@pytest.mark.parametrize("orientation", range(1, 9))
async def test_every_orientation_is_turned_upright(site, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    _, file, _ = await round_trip(site, content := encoded(noise((3, 2)), "PNG", exif=exif))
    assert opened(file).tobytes() == ImageOps.exif_transpose(opened(content)).tobytes()


async def test_faulty_exif_does_not_cost_a_good_picture(site):
    # On its side, and with a resolution that is text.
    odd = b"II*\0" + struct.pack("<IH HHII HHI4s I", 8, 2, 0x112, 3, 1, 6, 0x11A, 2, 3, b"72", 0)
    for kind, exif, width in [("JPEG", odd, 32), ("PNG", b"no EXIF at all", 64)]:
        media, _, _ = await round_trip(site, encoded(halves(), kind, exif=b"Exif\0\0" + exif))
        assert media.width == width


async def test_a_png_keeps_its_pixels_and_colours_and_gets_a_thumbnail(site):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    image = noise((1280, 20)).convert("RGBA")
    image.putalpha(100)
    _, file, thumbnail = await round_trip(site, encoded(image, "PNG", icc_profile=profile))
    assert (opened(file).tobytes(), opened(file).info["icc_profile"]) == (image.tobytes(), profile)
    small = opened(thumbnail)
    assert (small.format, small.size, small.getpixel((0, 0))[3]) == ("WEBP", (640, 10), 100)


@pytest.mark.parametrize(
    ("kind", "mode", "level", "seen"),
    [
        ("PNG", "I;16", 0x8000, (128, 128, 128)),
        ("PNG", "1", 1, (255, 255, 255)),
        ("PNG", "LA", (128, 255), (128, 128, 128)),
        ("PNG", "P", RED, RED),
        ("JPEG", "CMYK", (0, 255, 255, 0), RED),
    ],
)
async def test_every_kind_of_pixel_has_a_true_thumbnail(site, kind, mode, level, seen):
    _, file, thumbnail = await round_trip(site, encoded(Image.new(mode, (8, 8), level), kind))
    assert opened(file).mode == mode
    assert looks(opened(thumbnail), (4, 4), seen)


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG"])
async def test_an_animation_keeps_its_frames(site, kind):
    first, second = halves().convert("RGBA"), Image.new("RGBA", (64, 32), BLUE)
    second.paste((0, 0, 0, 0), (32, 0, 64, 32))
    options = {"save_all": True, "append_images": [second], "duration": [100, 200], "loop": 3}
    first.putpixel((63, 31), (0, 0, 0, 0))
    if kind == "GIF":
        options["disposal"] = 2
    media, file, _ = await round_trip(site, encoded(first, kind, **options))
    frames = [frame.convert("RGBA") for frame in ImageSequence.Iterator(opened(file))]
    assert (media.duration_ms, opened(file).info["loop"]) == (300, 3)
    assert [looks(*each) for each in zip(frames, [(4, 4)] * 2, (RED, BLUE), strict=True)] == [True, True]
    assert [frame.getpixel((50, 4))[3] for frame in frames] == [255, 0]


async def test_a_webp_that_begins_opaque_keeps_its_transparency(site):
    second = Image.new("RGBA", (64, 32))
    second.paste(BLUE, (0, 0, 32, 32))
    content = bytearray(encoded(halves(), "WEBP", save_all=True, append_images=[second], duration=100))
    content[20] |= 0x10  # says that it has transparency
    for each in (content, (await round_trip(site, content))[1]):
        alphas = [
            frame.convert("RGBA").getpixel((50, 4))[3] for frame in ImageSequence.Iterator(opened(each))
        ]
        assert alphas == [255, 0]


async def test_a_pngs_stand_in_does_not_join_its_animation(site):
    stand_in, *frames = [Image.new("RGB", (8, 8), colour) for colour in ("white", RED, BLUE)]
    content = encoded(stand_in, "PNG", save_all=True, default_image=True, append_images=frames, duration=100)
    _, file, _ = await round_trip(site, content)
    assert [each.convert("RGB").getpixel((0, 0)) for each in ImageSequence.Iterator(opened(file))] == [
        RED,
        BLUE,
    ]


@pytest.mark.parametrize(
    ("kind", "options", "content_type", "size"),
    [
        ("mp4", {"sound": "aac"}, "video/mp4", (64, 32)),
        ("mov", {"rotation": -90}, "video/mp4", (32, 64)),
        ("webm", {"codec": "libvpx", "sound": "libopus"}, "video/webm", (64, 32)),
    ],
)
async def test_a_video_plays_as_before_without_its_location(site, kind, options, content_type, size):
    content = video(kind, **options)
    media, file, thumbnail = await round_trip(site, content)
    assert (PLACE in content, PLACE in file) == (True, False)
    assert (media.content_type, (media.width, media.height)) == (content_type, size)
    assert 950 < media.duration_ms < 1100
    assert opened(thumbnail).size == size
    assert looks(opened(thumbnail), (4, 4), RED)
    assert file.find(b"moov") <= file.find(b"mdat")
    with av.open(io.BytesIO(file)) as copy:
        assert len(copy.streams.audio) == ("sound" in options)
        assert [frame.rotation for frame in copy.decode(video=0)] == [options.get("rotation", 0)] * 5


async def test_hevc_keeps_the_tag_that_apples_players_need(site):
    _, file, _ = await round_trip(site, video("mov", "libx265", (64, 64)).replace(b"hev1", b"hvc1"))
    assert (b"hvc1" in file, b"hev1" in file) == (True, False)


async def test_a_small_video_with_a_vast_index_takes_none_of_the_servers_memory(site):
    content, samples = bytearray(video()), 60_000_000
    struct.pack_into(">II", content, content.rindex(b"stsz") + 8, 1, samples)
    struct.pack_into(">I", content, content.rindex(b"stsc") + 16, samples)
    struct.pack_into(">I", content, content.rindex(b"stts") + 12, samples)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with refused(veery.InvalidArgument):
        await site.client.upload_media(await site.user(), content)
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 1.5 * before


def claiming(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + PIXEL[24:29]
    return PIXEL[:12] + header + struct.pack(">I", zlib.crc32(header)) + PIXEL[33:]


def animation(size, count):
    frames = [Image.new("L", size, number % 256) for number in range(count)]
    return encoded(frames[0], "GIF", save_all=True, append_images=frames[1:])


def standing_still():
    """Two equal frames, each as long as a GIF's can be."""
    one = encoded(halves(), "GIF", duration=655_350)
    return one[:-1] + one[one.index(b"\x21\xf9\x04") :]


def with_scans(count):
    head, marker, last = encoded(halves(), "JPEG", progressive=True).rpartition(b"\xff\xda")
    return head + (marker + last[:-2]) * count + last[-2:]


REFUSED = {
    "empty": (lambda: b"", "BAD_MEDIA", "empty"),
    "markup": (lambda: b"<svg onload='alert(1)'/>", "BAD_MEDIA_TYPE", "not a JPEG"),
    "avif": (lambda: encoded(halves(), "AVIF"), "BAD_MEDIA_TYPE", "not a JPEG"),
    "signature alone": (lambda: b"GIF89a<script>", "BAD_MEDIA", "damaged"),
    "cut image": (lambda: LARGE[:5000], "BAD_MEDIA", "cut short"),
    "cut video": (lambda: video()[:900], "BAD_MEDIA", "cut short"),
    "other codec": (lambda: video(codec="mpeg4"), "BAD_MEDIA_TYPE", "codec"),
    "many pixels": (lambda: claiming(1001, 1000), "MEDIA_TOO_LARGE", "1,000,000 pixels"),
    "countless pixels": (lambda: claiming(10**6, 10**6), "MEDIA_TOO_LARGE", "1,000,000 pixels"),
    "many pixels in all": (lambda: animation((600, 600), 3), "MEDIA_TOO_LARGE", "1,000,000 pixels"),
    "large WebP": (lambda: encoded(halves((600, 600)), "WEBP"), "MEDIA_TOO_LARGE", "333,333 pixels"),
    "many frames": (lambda: animation((1, 1), 1001), "MEDIA_TOO_LARGE", "1,000 frames"),
    "long animation": (standing_still, "MEDIA_TOO_LARGE", "600 seconds"),
    "many rows": (lambda: claiming(1, 65_536), "MEDIA_TOO_LARGE", "65,535 pixels on a side"),
    "many scans": (lambda: with_scans(100), "MEDIA_TOO_LARGE", "100 scans"),
    "large frames": (lambda: video(size=(1280, 800)), "MEDIA_TOO_LARGE", "1,000,000 pixels"),
}


@pytest.mark.parametrize(("make", "reason", "words"), REFUSED.values(), ids=REFUSED)
async def test_a_bad_file_is_refused_with_its_fault(site, make, reason, words):
    with refused(veery.InvalidArgument, words, reason=reason):
        await site.client.upload_media(await site.user(), make())
