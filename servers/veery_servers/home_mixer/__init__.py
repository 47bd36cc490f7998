"""Home-Mixer turns entries into the pages that a viewer sees."""

from veery_mesh import Servicer
from veery_servers.home_mixer.erasure import FeedErasure
from veery_servers.home_mixer.service import HomeMixer
from veery_servers.node import Node


def start(node: Node) -> list[Servicer]:
    return [HomeMixer(node), FeedErasure(node)]
