// Runs against the instance at VEERY_ADDRESS.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createConnection, createServer, type Socket } from "node:net";
import { after, test } from "node:test";

import { Code, connect, pages, reasonOf } from "veery";
import { Relation } from "veery/api/socialgraph/v1/socialgraph_pb";

const veery = connect();
after(veery.close);

/** Odd and above 2^53, so that no `number` can hold it. */
const longId = () => (randomBytes(8).readBigUInt64BE() >> 1n) | (2n ** 62n) | 1n;
const newUser = async (id = longId()) =>
  (await veery.users.createUser({ id, handle: `u${randomBytes(7).toString("hex")}` })).user!.id;

/** A client whose connections are handed to `accept`. */
async function through(accept: (socket: Socket) => void, timeoutMs?: number) {
  const server = createServer(accept).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  const client = connect({ address: `127.0.0.1:${(server.address() as AddressInfo).port}`, timeoutMs });
  after(client.close);
  return client;
}

test("ids above 2^53 come back as they went", async () => {
  const ids = [longId()];
  ids.push(ids[0] - 2n, ids[0] - 4n);
  assert.deepEqual(await Promise.all(ids.map(newUser)), ids);
  const [author, ...followers] = ids;
  for (const userId of followers) await veery.graph.follow({ userId, otherUserId: author });
  const { tweet } = await veery.tweets.post({ userId: author, text: "hello" });
  const { items } = await veery.tweets.getTweets({ viewerId: followers[0], ids: [tweet!.id + 1n, tweet!.id] });
  assert.deepEqual([items[0].id, items[1].id, items[1].author?.id], [0n, tweet!.id, author]);

  const listed = [];
  const asked = { userId: author, relation: Relation.FOLLOWED_BY, pageSize: 1 };
  const read = (pageToken: string) => veery.graph.listRelated({ ...asked, pageToken });
  for await (const { users } of pages(read)) listed.push(...users.map((user) => user.id));
  assert.deepEqual(new Set(listed), new Set(followers));
});

test("a number that may have been rounded is refused, wherever it is", async () => {
  const rounded = (2 ** 53 + 2) as never;
  const refusal = { code: Code.InvalidArgument, message: /pass a bigint/ };
  await assert.rejects(veery.feeds.getHome({ viewerId: rounded }), refusal);
  await assert.rejects(veery.tweets.batchGetTweets({ requests: [{ ids: [1n, rounded] }] }), refusal);
  await assert.rejects(veery.users.getUser({ key: { case: "id", value: rounded } }), refusal);
  await assert.rejects(veery.feeds.getHome({ viewerId: 2n ** 63n }), { code: Code.InvalidArgument });
});

test("a request that is used twice is two writes, unless it has an id", async () => {
  const request = { userId: await newUser(), text: "hello" };
  const named = { ...request, requestId: "one" };
  const posted = await Promise.all([request, request, named, named].map((each) => veery.tweets.post(each)));
  assert.equal(new Set(posted.map(({ tweet }) => tweet!.id)).size, 3);
});

test("a refusal has its reason", async () => {
  assert.equal(await veery.feeds.getHome({ viewerId: longId() }).catch(reasonOf), "USER_NOT_FOUND");
});

test("a stream has the token", async () => {
  const viewerId = await newUser();
  const { pollToken } = (await veery.feeds.getHome({ viewerId })).page!;
  await veery.tweets.post({ userId: viewerId, text: "news" });
  for await (const { page } of veery.feeds.watchHome({ viewerId, pollToken })) {
    if (page?.items.length) return assert.equal(page.items[0].tweet?.text, "news");
  }
  assert.fail("the stream ended");
});

test("a call outlasts broken connections", async () => {
  const { hostname, port } = new URL(`http://${process.env.VEERY_ADDRESS}`);
  let connections = 0;
  const client = await through((socket) => {
    if (++connections <= 4) socket.destroy();
    else socket.pipe(createConnection(Number(port), hostname).unref()).pipe(socket.unref());
  });
  assert.equal((await client.tweets.post({ userId: await newUser(), text: "hello" })).tweet?.text, "hello");
});

test("a call to a silent server ends at its deadline", async () => {
  const client = await through((socket) => socket.unref(), 200);
  await assert.rejects(client.feeds.getHome({}), { code: Code.DeadlineExceeded });
});
