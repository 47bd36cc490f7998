"""Media keeps the images and videos that tweets carry."""

from typing import TYPE_CHECKING

from veery_mesh import Servicer

if TYPE_CHECKING:
    from veery_servers.node import Node


def start(node: "Node") -> list[Servicer]:
    # Here, so that the child process of each video does not import the whole server.
    from veery_servers.media.erasure import UploadErasure
    from veery_servers.media.internal import MediaInternal
    from veery_servers.media.library import Library
    from veery_servers.media.service import MediaService
    from veery_servers.media.store import Store

    store = Store(node.settings)
    library = Library(node, store)
    node.keep_running(library.keep_sweeping())
    return [MediaService(node, store, library), MediaInternal(node, library), UploadErasure(node, library)]
