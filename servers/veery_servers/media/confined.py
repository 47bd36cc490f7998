"""Cleans a video in a child process that has limits.

FFmpeg believes a file's index, so two kilobytes can make it take gigabytes, and none of its options says no.
"""

import json
import resource
import signal
import subprocess
import sys
from pathlib import Path

from veery_mesh import InvalidArgument, Unavailable
from veery_servers.media import formats

_MOST_BYTES = formats.VIDEO_MEMORY_MEGABYTES * 2**20
_MOST_CPU_SECONDS = 60


def clean(source: Path, target: Path, thumbnail: Path, content_type: str, most_pixels: int) -> formats.Shape:
    arguments = map(str, (source, target, thumbnail, content_type, most_pixels))
    child = subprocess.run([sys.executable, "-Pm", __name__, *arguments], stdout=subprocess.PIPE, check=False)
    if child.returncode == -signal.SIGXCPU:
        raise formats.too_many(_MOST_CPU_SECONDS, "seconds of work")
    if -child.returncode in (signal.SIGSEGV, signal.SIGABRT):
        raise formats.damaged(content_type)
    if child.returncode:
        raise Unavailable(f"the process that copies the video ended with status {child.returncode}")
    answer = json.loads(child.stdout)
    if "refusal" in answer:
        raise InvalidArgument(*answer["refusal"])
    return formats.Shape(**answer)


def _answer(source: str, target: str, thumbnail: str, content_type: str, most_pixels: str) -> object:
    from veery_servers.media import videos

    # Elsewhere, this limit does not count what is mapped.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (_MOST_CPU_SECONDS, _MOST_CPU_SECONDS + 1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        shape = videos.clean(Path(source), Path(target), Path(thumbnail), content_type, int(most_pixels))
    except InvalidArgument as error:
        return {"refusal": [error.message, error.reason]}
    return shape._asdict()


if __name__ == "__main__":
    json.dump(_answer(*sys.argv[1:]), sys.stdout)
