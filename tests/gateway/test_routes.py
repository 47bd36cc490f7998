"""The short routes, and those that are made from the protos."""

import asyncio

from google.protobuf.json_format import MessageToDict

from tests.api.checking import posts
from tests.api.rpcs import PUBLIC_RPCS, RPCS
from tests.gateway.calling import assert_refused, body, http_client


async def test_follow_post_and_read(shared, v, users, visit):
    author, reader = await users(2)
    writing, reading = await visit(shared, author), await visit(shared, reader)
    assert body(await reading.post("/follow", json={"user_id": str(author)}), 201) == {"pending": False}
    tweet = body(await writing.post("/tweets", json={"text": 'héllo "#world" 🐦'}), 201)
    assert (tweet["text"], tweet["author_id"]) == ('héllo "#world" 🐦', str(author))
    for path in ("/timeline", "/timeline?cursor=", f"/users/{author}/tweets"):
        page = body(await reading.get(path))
        assert ([item["tweet"] for item in page["items"]], page["next_page_token"]) == ([tweet], "")
    page = MessageToDict(await v.user_timeline(reader, author), True, preserving_proto_field_name=True)
    assert body(await reading.get("/rpc/GetUserTimeline", params={"author_id": author})) == {"page": page}


async def test_a_cursor_walks_the_feed_and_a_read_is_never_stale(shared, v, users, visit):
    (user,) = await users(1)
    posted, http = await posts(v, user, 7), await visit(shared, user)
    found, cursor = [], ""
    while True:
        page = body(await http.get("/timeline", params={"cursor": cursor, "page_size": 3}))
        found += [int(item["id"]) for item in page["items"]]
        if not (cursor := page["next_page_token"]):
            break
    assert found == posted
    body(await http.post("/rpc/Like", json={"tweet_id": posted[0]}))
    body(await http.post("/rpc/Edit", json={"tweet_id": str(posted[0]), "text": "edited"}))
    first = body(await http.get("/timeline"))["items"][0]
    assert (first["liked"], first["tweet"]["text"]) == (True, "edited")


async def test_repeated_fields_and_batches_act_as_the_tokens_user(shared, v, users, visit):
    user, other = await users(2)
    posted, http = await posts(v, user, 2), await visit(shared, user)
    items = body(await http.get("/rpc/GetTweets", params={"ids": [*posted, 1]}))["items"]
    assert [int(item["id"]) for item in items] == [*posted, 0]
    batch = body(await http.post("/rpc/BatchGetHome", json={"requests": [{}, {"viewer_id": str(other)}]}))
    assert len(batch["responses"][0]["page"]["items"]) == 2
    assert {index: failure["reason"] for index, failure in batch["failures"].items()} == {"1": "OTHER_USER"}


async def test_an_idempotency_key_applies_a_write_once(shared, users, visit):
    (user,) = await users(1)
    http = await visit(shared, user)

    def post(**fields):
        return http.post("/tweets", json=fields, headers={"idempotency-key": '"k1"'})

    answers = await asyncio.gather(*(post(text="once") for _ in range(4)))
    answers.append(await http.post("/tweets", json={"text": "once", "request_id": "k1"}))
    (tweet_id,) = {body(answer, 201)["id"] for answer in answers}
    assert "request_id" in body(await post(text="other"), 400)["message"]
    assert_refused(await post(text="once", request_id="k2"), 400, "BAD_REQUEST", "Idempotency-Key")
    assert [item["id"] for item in body(await http.get("/timeline"))["items"]] == [tweet_id]


async def test_a_users_token_acts_only_as_that_user(shared, v, users, visit):
    user, other = await users(2)
    http, root = await visit(shared, user), await visit(shared)
    assert_refused(await http.post("/tweets", json={"text": "hi", "user_id": other}), 403, "OTHER_USER")
    assert_refused(await http.get("/timeline", params={"viewer_id": other}), 403, "OTHER_USER")
    assert_refused(await http.get("/timeline/events", params={"viewer_id": other}), 403, "OTHER_USER")
    for name in ("Explain", "CreateToken"):
        assert_refused(await http.get(f"/rpc/{name}", params={"user_id": user}), 403, "SERVICE_ONLY")
    assert body(await root.post("/tweets", json={"text": "hi", "user_id": other}), 201)["author_id"] == str(
        other
    )
    assert_refused(await root.post("/follow", json={"user_id": other}), 403, "USERS_ONLY", "/rpc/Follow")
    body(await http.post("/rpc/RevokeTokens"))
    assert_refused(await http.get("/timeline"), 401, "TOKEN_REVOKED")


async def test_every_public_rpc_is_there_and_takes_a_token_and_no_other_is(shared, visit):
    root = await visit(shared)
    async with http_client(shared) as stranger:
        paths = body(await stranger.get("/openapi.json"))["paths"]
        assert {path for path in paths if "/rpc/" in path} == {f"/rpc/{name}" for name in PUBLIC_RPCS}
        # A link to media is its own token.
        del paths["/media/{name}"], paths["/media/{name}/thumbnail"]
        for path, (verb,) in paths.items():
            refused = await stranger.request(verb, path)
            assert_refused(refused, 401, "NO_TOKEN")
            assert refused.headers["www-authenticate"] == "Bearer"
        assert (await stranger.get("/health")).status_code == 200
    for name in RPCS.keys() - PUBLIC_RPCS.keys():
        assert_refused(await root.post(f"/rpc/{name}"), 404, "NO_ROUTE")


async def test_status_codes_map_from_grpcs(shared, v, users, visit):
    (user,) = await users(1)
    http, root = await visit(shared, user), await visit(shared)
    assert body(await http.post("/tweets", json={"text": ""}), 400)["code"] == 3
    assert body(await http.get(f"/users/{user + 1_234_567}/tweets"), 404)["code"] == 5
    taken = await root.post("/rpc/CreateUser", json={"handle": (await v.get_user(user)).handle})
    assert_refused(taken, 409, "HANDLE_TAKEN")
    assert_refused(await http.get("/tweets"), 405, "WRONG_VERB", "POST")
