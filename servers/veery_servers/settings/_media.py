"""Settings of media."""

from dataclasses import dataclass

from veery_servers.settings._field import setting


@dataclass(frozen=True, kw_only=True)
class MediaSettings:
    media_bucket: str = setting(
        "", "The S3 bucket for media, as `NAME` or `NAME/PREFIX`. Without it, `media` in the data folder."
    )
    media_s3_endpoint: str = setting("", "The URL of an S3 server other than Amazon's.")
    media_s3_region: str = setting("", "The bucket's region, if not that of AWS_REGION.")
    media_s3_key_id: str = setting("", "An S3 access key. Without it, AWS's usual variables and roles apply.")
    media_s3_secret: str = setting("", "That key's secret.")
    image_megabytes: int = setting(20, "The largest image.", least=1, most=100)
    video_megabytes: int = setting(200, "The largest video.", least=1, most=2_048)
    media_megapixels: int = setting(
        50, "The most pixels in an image, over all its frames, or in a video's frame.", least=1, most=80
    )
    media_daily_megabytes: int = setting(2_048, "What one user can upload in 24 hours.", least=1)
    media_cache_seconds: int = setting(
        300, "How long a CDN or browser may keep public media, and so show it after a delete.", least=0
    )
