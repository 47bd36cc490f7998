"""Loads an archive's contents: its owner's account first, so that nothing arrives before its protection."""

from dataclasses import replace
from functools import partial

from veery import AsyncClient, NotFound
from veery_servers.gizmoduck.draft import made_up_handles
from veery_servers.importer.accounts import Accounts
from veery_servers.importer.archives.contents import Contents, Owner, Part
from veery_servers.importer.formats import Absent, Refusal
from veery_servers.importer.kinds import kind_named
from veery_servers.importer.loading import Loader, Tally
from veery_servers.importer.progress import Reporter
from veery_servers.importer.rows import read_rows
from veery_servers.importer.source import UnreadableFile
from veery_servers.peers import Peers

_ABSENT = {
    "follows": "follows of or by accounts that are not here; to add those, give --create-users",
    "tweets": "retweets of posts that are not here",
    "likes": "likes of posts that are not here",
}


class Move:
    def __init__(self, client: AsyncClient, contents: Contents, *, create_users: bool, dry_run: bool) -> None:
        self._client = client
        self._contents = contents
        self._create_users = create_users
        self._dry_run = dry_run
        self._peers = Peers(client.channel)
        self._accounts = Accounts(self._peers, dry_run=dry_run, protected=True)

    async def run(self, handle: str | None) -> int:
        """Prints the summary, and gives the number of records that were refused."""
        owner = self._contents.owner
        await self._add_owner(owner._replace(handle=handle or owner.handle))
        refused = sum([await self._load(part) for part in self._contents.parts])
        for what, count in self._contents.left_out.most_common():
            print(f"left out: {count:,} {what}")
        return refused

    def _loader(self, name: str) -> Loader:
        kind = kind_named(name, external_users=True, external_tweets=self._contents.external_tweets)
        if name == "tweets":
            kind = replace(kind, request=partial(kind.request, quotes_are_optional=True))
        # A block, a mute or a reply must hold when the other account comes later.
        create = self._create_users or name != "follows"
        return Loader(self._peers, kind, Tally(), self._accounts, create, self._dry_run)

    async def _add_owner(self, owner: Owner) -> None:
        try:
            before = await self._client.get_user(external_id=owner.external_id)
        except NotFound:
            before = None
        stand_in = before and before.handle in made_up_handles(before.id)
        handle = before.handle if before and not stand_in else owner.handle
        cells = [owner.external_id, handle, owner.display_name, bool(owner.why_protected)]
        record = 1, ("external_id", "handle", "display_name", "protected"), cells
        loader = self._loader("users")
        refusals: list[Refusal] = []
        await loader.load(read_rows(loader.kind, iter([record]), print), refusals.extend)
        if refusals:
            hint = "; give another with --handle" if refusals[0].cause.startswith("handle") else ""
            why = f" (it would be protected: {owner.why_protected})" if before and not hint else ""
            raise UnreadableFile(f"its account cannot be added: {refusals[0].cause}{hint}{why}")
        why = owner.why_protected
        if before and before.protected and not why:
            if not stand_in:
                why = "it already was; update_user makes it public"
            elif not self._dry_run:
                await self._client.update_user(before.id, protected=False)
        print(f"account: @{handle}, {f'protected: {why}' if why else 'public'}")

    async def _load(self, part: Part) -> int:
        loader = self._loader(part.kind)
        with Reporter(loader, part.file, lambda: None, unit="record") as reporter:

            def on_batch(refusals: list[Refusal]) -> None:
                others = [
                    each for each in refusals if not isinstance(each, Absent) or part.kind not in _ABSENT
                ]
                if absent := len(refusals) - len(others):
                    self._contents.left_out[_ABSENT[part.kind]] += absent
                    loader.tally.refused -= absent
                reporter.on_batch(others)

            await loader.load(read_rows(loader.kind, part.records, reporter.note), on_batch)
        return loader.tally.refused
