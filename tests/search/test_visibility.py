import base64

import pytest

import veery
import veery_mesh
from tests.api.checking import ids, posts, refused, until
from tests.api.importing import import_tweets, start_of
from tests.search.scanning import searched
from veery.api.earlybird_root.v1.earlybird_root_pb2 import RecentByAuthorsRequest
from veery.api.earlybird_root.v1.earlybird_root_pb2_grpc import EarlybirdRootInternalServiceStub
from veery_servers.earlybird.indexer import Indexer
from veery_servers.inputs.cipher import TokenCipher
from veery_servers.pages import pipeline


async def test_each_write_shows_in_the_next_search(v, users):
    author, viewer = await users(2)
    word = f"plum{author}"
    tweet = await v.post(author, word)
    await v.retweet(viewer, tweet.id)
    for write, expected in [
        (lambda: v.mute(viewer, author), []),
        (lambda: v.unmute(viewer, author), [tweet.id]),
        (lambda: v.edit(author, tweet.id, "pear"), []),
        (lambda: v.edit(author, tweet.id, f"a {word}"), [tweet.id]),
        (lambda: v.delete_tweet(author, tweet.id), []),
        (lambda: v.undelete_tweet(author, tweet.id), [tweet.id]),
        (lambda: v.block(author, viewer), []),
        (lambda: v.unblock(author, viewer), [tweet.id]),
        (lambda: v.suspend(author), []),
        (lambda: v.unsuspend(author), [tweet.id]),
        (lambda: v.update_user(author, protected=True), []),
        (lambda: v.update_user(author, protected=False), [tweet.id]),
        (lambda: v.purge_tweet(author, tweet.id), []),
    ]:
        await write()
        assert await searched(v, viewer, word) == expected


@pytest.mark.parametrize("moves", [True, False], ids=["moved", "yet to move"])
@pytest.mark.parametrize(
    "protected_first", [True, False], ids=["posts while protected", "protects afterwards"]
)
async def test_only_approved_followers_learn_of_protected_tweets(deploy, monkeypatch, protected_first, moves):
    v = (await deploy(trend_min_authors=2)).client
    authors = [(await v.create_user(f"a{n}", protected=protected_first)).id for n in range(4)]
    stranger, pending, removed, approved = [(await v.create_user(f"v{n}")).id for n in range(4)]
    tweets = ids([await v.post(author, "#plum") for author in authors])
    await v.drain()
    if not moves:
        monkeypatch.setattr(Indexer, "mend", lambda _: v.get_user(stranger))
    for author in authors:
        await v.update_user(author, protected=True)
    for viewer in (pending, removed, approved):
        await v.follow(viewer, authors[0])
    for viewer in (removed, approved):
        await v.approve_follower(authors[0], viewer)
    await v.remove_follower(authors[0], removed)

    async def have_moved():
        return (await v.index_status()).partitions[0].protected_tweets == 4

    if moves:
        await until(have_moved)
    own = await v.post(stranger, "plum")
    for viewer in (stranger, pending, removed):
        for order in ("latest", "relevance"):
            assert await searched(v, viewer, "plum", order=order) == [own.id]
        # A token would tell that more tweets match.
        assert not (await v.search(viewer, "plum", page_size=1)).next_page_token
    assert await searched(v, approved, "#plum") == await searched(v, authors[0], "#plum") == tweets[:1]
    assert await v.trends() == []
    await v.update_user(authors[1], protected=False)
    assert await searched(v, stranger, "#plum") == tweets[1:2]


async def test_a_token_works_only_for_its_viewer_query_and_order(v, users):
    author, other = await users(2)
    for _ in range(3):
        await v.post(author, "plum")
    query = f"from:{author}"
    for order, not_order in [("latest", "relevance"), ("relevance", "latest")]:
        token = (await v.search(author, query, page_size=1, order=order)).next_page_token
        for viewer, text, asked, given in [
            (other, query, order, token),
            (author, f"{query} plum", order, token),
            (author, query, not_order, token),
            (author, query, order, token[:-2]),
            (author, query, order, token[token.find(".") :]),
        ]:
            with refused(veery.InvalidArgument, "page_token"):
                await v.search(viewer, text, order=asked, page_token=given)
    with refused(veery.InvalidArgument, "query", "position 3", reason="BAD_QUERY"):
        await v.search(author, "a (b")


async def test_from_and_to_take_a_handle_in_any_case(v, users):
    author, other = await users(2)
    tweet = await v.post(author, "hello", reply_to=(await v.post(other, "hello")).id)
    handles = [(await v.get_user(each)).handle for each in (author, other)]
    assert await searched(v, other, f"from:{handles[0].upper()} TO:@{handles[1]}") == [tweet.id]
    assert await searched(v, other, "from:nobody_at_all OR to:nobody_at_all") == []


async def test_relevance_puts_the_liked_first_and_walks_once_through_all_while_likes_change(v, users):
    author, *fans = await users(4)
    tweets = sorted(await posts(v, author, 130))
    for fan in fans:
        await v.like(fan, tweets[3])
    await v.like(fans[0], tweets[2])
    await v.drain()
    found, token = [], ""
    while token or not found:
        page = await v.search(author, f"from:{author}", order="relevance", page_size=25, page_token=token)
        found, token = found + ids(page.items), page.next_page_token
        await v.like(fans[1], tweets[len(found) - 20])
    assert (found[:2], sorted(found)) == ([tweets[3], tweets[2]], tweets)


async def test_recent_tweets_of_some_authors(shared, v, users):
    public, protected, other = await users(3)
    await v.update_user(protected, protected=True)
    await import_tweets(v, public, [start_of(2020)])
    tweets = [await v.post(author, "hello") for author in (public, protected, other, public)]
    await (follower := shared.node().follower).confirm()
    request = RecentByAuthorsRequest(
        position=follower.position.packed, author_ids=[protected, public], limit=9
    )
    found = await EarlybirdRootInternalServiceStub(v.channel).RecentByAuthors(request)
    assert (found.ids, found.author_ids) == (ids(tweets[at] for at in (3, 1, 0)), [public, protected, public])


async def test_accounts_are_found_by_handle_or_name(deploy):
    v = (await deploy()).client
    names = {
        "anna_b": "Zoë Ångström",
        "Ann": "熱力 学 一二三四五六七八 九",
        "annex": "100% real",
        "bo": "Mary-Ann Smith",
        "viewer": "",
    }
    user = {handle: (await v.create_user(handle, display_name=name)).id for handle, name in names.items()}
    await v.follow(user["viewer"], user["annex"])
    await v.update_user(user["anna_b"], protected=True)

    async def found(prefix, **options):
        return [each.handle for each in await v.search_users(user["viewer"], prefix, **options)]

    assert await found("@ANN") == ["Ann", "annex", "anna_b", "bo"]
    assert await found("ann", limit=1) == ["Ann"]
    for prefix, handles in {
        "zoe ang": ["anna_b"],
        "ÅNG": ["anna_b"],
        "力": ["Ann"],
        "九": ["Ann"],
        "a_n": [],
        "%": [],
    }.items():
        assert await found(prefix) == handles, prefix
    await v.update_user(user["bo"], display_name="Mary Jones")
    await v.suspend(user["annex"])
    await v.block(user["Ann"], user["viewer"])
    assert (await found("ann"), await found("jon"), await found("mary")) == (["anna_b"], ["bo"], ["bo"])
    with refused(veery.InvalidArgument, "prefix is empty"):
        await found(" ")


@pytest.mark.parametrize("hidden_by", ["protection", "a block"])
async def test_a_page_that_runs_out_of_budget_names_no_hidden_tweet(deploy, monkeypatch, hidden_by):
    monkeypatch.setattr(pipeline, "SCAN_BUDGET", 1)
    v = (await deploy(search_budget=1e-9, search_segment_size=2)).client
    viewer = (await v.create_user("viewer")).id
    author = (await v.create_user("author", protected=hidden_by == "protection")).id
    if hidden_by == "a block":
        await v.block(author, viewer)
    own, hidden = await v.post(viewer, "plum"), []
    await v.update_user(viewer, protected=True)
    for _ in range(4):
        hidden.append((await v.post(author, "plum")).id)
        await v.post(viewer, "pear")
    pages = [await v.search(viewer, "plum", page_size=1)]
    while token := pages[-1].next_page_token:
        content = base64.urlsafe_b64decode(token.removeprefix("~") + "==")
        for place in (place for id_ in hidden for place in (id_, -id_ - 1)):
            assert place.to_bytes(8, signed=True) not in content
        pages.append(await v.search(viewer, "plum", page_size=1, page_token=token))
    assert len(pages) > 1
    assert [item.id for page in pages for item in page.items] == [own.id]


def test_a_token_is_read_only_while_its_root_token_is_listed():
    old, changing, new = map(TokenCipher, (["old"], ["new", "old"], ["new"]))
    assert changing.decrypt(old.encrypt(b"place")) == new.decrypt(changing.encrypt(b"place")) == b"place"
    with pytest.raises(veery_mesh.InvalidArgument, match="page_token"):
        new.decrypt(old.encrypt(b"place"))
