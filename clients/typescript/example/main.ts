// Makes two accounts, and reads what one posts in the other's feed.

import { connect, items } from "veery";

const veery = connect();

const suffix = Date.now().toString(36);
const ananya = (await veery.users.createUser({ handle: `ananya${suffix}` })).user!;
const kabir = (await veery.users.createUser({ handle: `kabir${suffix}` })).user!;
await veery.graph.follow({ userId: kabir.id, otherUserId: ananya.id });
for (const text of ["one", "two", "three"]) {
  await veery.tweets.post({ userId: ananya.id, text });
}

const home = items((pageToken) => veery.feeds.getHome({ viewerId: kabir.id, pageSize: 2, pageToken }));
for await (const { id, author, tweet } of home) {
  console.log(`${id} @${author?.handle} ${tweet?.text}`);
}
veery.close();
