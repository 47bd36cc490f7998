"""Makes archives in the shapes that Twitter and Mastodon write, and imports them."""

import json
import zipfile
from contextlib import closing
from datetime import datetime

from veery_servers.importer.archives.moving import Move
from veery_servers.importer.archives.package import Package
from veery_servers.storage.snowflake import first_id_at


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def unpacked(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(content)
    return path


def twitter_file(stem, key, records):
    variable = f"window.YTD.{stem.partition('-part')[0].replace('-', '_')}.part0"
    return {f"data/{stem}.js": f"{variable} = {json.dumps([{key: each} for each in records], indent=2)}"}


def twitter_account(number):
    account = {"accountId": str(number), "username": f"bird{number}", "accountDisplayName": "A Bird"}
    return twitter_file("account", "account", [account])


def tweet(day, text, **fields):
    moment = datetime.fromisoformat(f"{day}T12:00Z")
    tweet_id = first_id_at(int(moment.timestamp() * 1000))
    created_at = moment.strftime("%a %b %d %H:%M:%S +0000 %Y")
    return {
        "id_str": str(tweet_id),
        "id": str(float(tweet_id)),
        "full_text": text,
        "created_at": created_at,
    } | fields


async def move(v, path, service, *, handle=None, create_users=False, dry_run=False, **options):
    with closing(Package(path, service.LANDMARK)) as package:
        contents = service.read(package, **options)
        return await Move(v, contents, create_users=create_users, dry_run=dry_run).run(handle)
