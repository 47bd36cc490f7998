"""A Mastodon archive, and the lists of accounts that Mastodon exports apart from it."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

from veery_servers.importer.archives.contents import MISSHAPEN, Cells, Contents, LeftOut, Owner
from veery_servers.importer.archives.markup import text_of
from veery_servers.importer.archives.package import Package
from veery_servers.importer.source import UnreadableFile
from veery_servers.importer.values import shown

LANDMARK = "outbox.json"

_PUBLIC = {"https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public"}
# By the start of the file's name: the kind, the owner's column, and the other account's.
_LISTS = {
    "blocked_accounts": ("blocks", "user", "blocked"),
    "muted_accounts": ("mutes", "user", "muted"),
    "following_accounts": ("follows", "follower", "followee"),
}
_UNREAD = {
    r"bookmarks\.(json|csv)": "bookmarks, which Veery does not have",
    r"lists\.csv": "lists, which Veery does not have",
    r"blocked_domains\.csv": "blocked servers, since Veery blocks only accounts",
}
_ADDRESS = re.compile(r"@?([\w.~-]+@[\w.:-]+)")
_STATUS = re.compile(r"https?://([^/]+)/users/([^/]+)/statuses/\w+")


def read(package: Package, lists: Sequence[Path], *, unlisted: bool) -> Contents:
    if not {LANDMARK, "actor.json"} <= set(package.names):
        raise UnreadableFile("it lacks the outbox.json and actor.json of a Mastodon archive")
    try:
        (actor,) = package.records("actor.json", "")
        handle, actor_id = actor["preferredUsername"], actor["id"]
        why = "it approved its followers on Mastodon" if actor.get("manuallyApprovesFollowers") else ""
        owner = Owner(_account(f"{handle}@{urlsplit(actor_id).netloc}"), handle, actor.get("name") or "", why)
    except MISSHAPEN:
        raise UnreadableFile("actor.json does not say whose archive this is") from None
    contents = Contents(owner, external_tweets=True)
    openers: list[tuple[str, Any]] = [(name, partial(package.open, name)) for name in package.names]
    for path in lists:
        if not any(_is_list(path.name, stem) for stem in _LISTS):
            raise UnreadableFile(f"{shown(path.name)} is none of {', '.join(f'{n}.csv' for n in _LISTS)}")
        openers.append((path.name, partial(path.open, "rb")))
    for stem, (kind, own, other) in _LISTS.items():
        relation = partial(_relation, contents, {own: owner.external_id}, other)
        for name, opened in openers:
            if _is_list(name, stem):
                contents.add(kind, name, _rows(name, opened), relation)
    posts = package.records(LANDMARK, "orderedItems.item")
    contents.add("tweets", LANDMARK, posts, partial(_post, contents, actor_id, unlisted))
    if "likes.json" in package.names:
        # An archive has no time for a like.
        like = {"user": owner.external_id, "created_at": 0}
        likes = package.records("likes.json", "orderedItems.item")
        contents.add("likes", "likes.json", likes, lambda url: like | {"tweet": url})
    contents.pass_over(package.names, _UNREAD)
    return contents


def _is_list(name: str, stem: str) -> bool:
    return bool(re.fullmatch(rf"{stem}[^/]*\.csv", name, re.IGNORECASE))


def _account(address: str) -> str:
    return f"mastodon:{address.lower()}"


def _rows(name: str, opened: Callable[[], AbstractContextManager[IO[bytes]]]) -> Iterator[list[str]]:
    """These have a header or none, and from one column to four. A spreadsheet may have changed the commas."""
    with opened() as file:
        try:
            lines = io.TextIOWrapper(file, "utf-8-sig", newline="")
            for row in csv.reader(re.sub("[;\t]", ",", line) for line in lines):
                if "".join(row).strip() and row[0].strip().lower() != "account address":
                    yield row
        except (csv.Error, UnicodeError):
            raise UnreadableFile(f"{shown(name)} is not CSV in UTF-8") from None


def _relation(contents: Contents, own: Cells, column: str, row: list[str]) -> Cells:
    if not (address := _ADDRESS.fullmatch(row[0].strip())):
        raise ValueError
    if column == "followee" and [cell.strip().lower() for cell in row[1:2]] == ["false"]:
        contents.left_out["choices to hide an account's boosts; set_retweets makes them again"] += 1
    return own | {column: _account(address[1])}


def _is_public(audience: str | list[str] | None) -> bool:
    return not _PUBLIC.isdisjoint([audience] if isinstance(audience, str) else audience or ())


def _check_audience(record: Any, unlisted: bool) -> None:
    if record.get("localOnly"):
        raise LeftOut("local-only posts, which were for one server's members")
    if _is_public(record.get("to")):
        return
    if not _is_public(record.get("cc")):
        raise LeftOut("followers-only and direct posts, which were not public")
    if not unlisted:
        raise LeftOut(
            "unlisted posts, which search and For You would show here; to keep them, give --unlisted"
        )


def _post(contents: Contents, actor_id: str, unlisted: bool, activity: Any) -> Cells:
    if activity["type"] not in ("Create", "Announce"):
        raise LeftOut("activities that are neither posts nor boosts")
    _check_audience(activity, unlisted)
    cells = {"author": contents.owner.external_id, "created_at": activity["published"]}
    note = activity["object"]
    if activity["type"] == "Announce":
        original = note if isinstance(note, str) else note["id"]
        return cells | {"id": activity["id"], "text": "", "retweet_of": original}
    _check_audience(note, unlisted)
    if attachments := note.get("attachment"):
        contents.left_out["attachments"] += len(attachments)
    choices = "\n".join(f"- {each['name']}" for each in note.get("oneOf") or note.get("anyOf") or ())
    warning = note.get("summary") and f"CW: {note['summary']}"
    if not (text := "\n\n".join(filter(None, (warning, text_of(note.get("content") or ""), choices)))):
        raise LeftOut("posts that have no text")
    if parent := note.get("inReplyTo"):
        own = parent.startswith(f"{actor_id}/")
        cells |= {"reply_to": parent, "reply_to_author": cells["author"] if own else _author_of(parent, note)}
    return cells | {"id": note["id"], "text": text, "quote": note.get("quote")}


def _author_of(parent: str, reply: Any) -> str:
    """Other servers' addresses do not name the author, whom a reply mentions first."""
    if status := _STATUS.fullmatch(parent):
        return _account(f"{status[2]}@{status[1]}")
    mentions = (tag["name"] for tag in reply.get("tag", ()) if tag.get("type") == "Mention")
    name, _, server = next(mentions, "").removeprefix("@").partition("@")
    return _account(f"{name}@{server or urlsplit(parent).netloc}")
