"""Two usual ways to build a feed, each as one grpc.aio server that takes Veery's `Post` and `GetHome`.

Neither has tokens or visibility rules.
"""

from collections import defaultdict
from itertools import count

import asyncpg
import grpc
import redis.asyncio as redis
import uvloop

from veery import Item, Page, Tweet, User
from veery.api.home_mixer.v1.home_mixer_pb2 import GetHomeRequest, GetHomeResponse
from veery.api.tweetypie.v1.tweetypie_pb2 import PostRequest, PostResponse
from veery_servers.bench.network import handle_of
from veery_servers.storage.snowflake import TIME_SHIFT

TIMELINE_LENGTH = 800


class Textbook:
    """A sorted set for each timeline, filled as tweets are posted, and `MGET`. Nothing is durable."""

    PUSH = f"""
    for _, reader in ipairs(redis.call('SMEMBERS', KEYS[1])) do
      redis.call('ZADD', 'feed:' .. reader, ARGV[1], ARGV[2])
      redis.call('ZREMRANGEBYRANK', 'feed:' .. reader, 0, {-TIMELINE_LENGTH - 1})
    end"""

    async def load(self, stores, network):
        self._redis = redis.Redis.from_pool(redis.BlockingConnectionPool.from_url(stores["redis_url"]))
        self._push = self._redis.register_script(self.PUSH)
        readers, pipeline = defaultdict(list), self._redis.pipeline(transaction=False)
        for user, followees in network.followees.items():
            pipeline.set(f"user:{user}", User(id=user, handle=handle_of(user)).SerializeToString())
            for author in followees | {user}:
                readers[author].append(user)
        for author, users in readers.items():
            pipeline.sadd(f"readers:{author}", *users)
        await pipeline.execute()
        for post in network.posts:
            await self.post(Tweet(id=post.id, author_id=post.author, text=post.text))

    async def post(self, tweet):
        await self._redis.set(name := f"tweet:{tweet.id}", tweet.SerializeToString())
        await self._push([f"readers:{tweet.author_id}"], [tweet.id >> TIME_SHIFT, name])

    async def home(self, viewer, size):
        names = await self._redis.zrevrange(f"feed:{viewer}", 0, size - 1)
        tweets = list(map(Tweet.FromString, await self._redis.mget(names)))
        authors = map(User.FromString, await self._redis.mget([f"user:{each.author_id}" for each in tweets]))
        return zip(tweets, authors, strict=True)


class Join:
    """Three tables, and one query for each read."""

    TABLES = """
    CREATE TABLE people (id bigint PRIMARY KEY, handle text);
    CREATE TABLE reads (reader bigint, author bigint, PRIMARY KEY (reader, author));
    CREATE TABLE posts (id bigint PRIMARY KEY, author bigint, text text);
    CREATE INDEX ON posts (author, id)"""
    HOME = """
    SELECT posts.id, author, text, handle
    FROM reads JOIN posts USING (author) JOIN people ON people.id = author
    WHERE reader = $1 ORDER BY posts.id DESC LIMIT $2"""

    async def load(self, stores, network):
        self._pool = await asyncpg.create_pool(
            stores["postgres_url"], server_settings={"search_path": "public"}
        )
        await self._pool.execute(self.TABLES)
        rows = {
            "people": [(user, handle_of(user)) for user in network.followees],
            "reads": [(user, each) for user, others in network.followees.items() for each in others | {user}],
            "posts": [(post.id, post.author, post.text) for post in network.posts],
        }
        for table, records in rows.items():
            await self._pool.copy_records_to_table(table, records=records)
            await self._pool.execute(f"VACUUM ANALYZE {table}")

    async def post(self, tweet):
        await self._pool.execute(
            "INSERT INTO posts VALUES ($1, $2, $3)", tweet.id, tweet.author_id, tweet.text
        )

    async def home(self, viewer, size):
        return (
            (Tweet(id=tweet_id, author_id=author, text=text), User(id=author, handle=handle))
            for tweet_id, author, text, handle in await self._pool.fetch(self.HOME, viewer, size)
        )


def serve(design, stores, network, ports):
    """Puts its port in the queue `ports` once it has loaded the network."""
    uvloop.run(_serve(design(), stores, network, ports))


async def _serve(design, stores, network, ports):
    ids = count(network.posts[-1].id + (1 << TIME_SHIFT), 1 << TIME_SHIFT)

    async def post(request, _):
        await design.post(tweet := Tweet(id=next(ids), author_id=request.user_id, text=request.text))
        return PostResponse(tweet=tweet)

    async def home(request, _):
        found = await design.home(request.viewer_id, request.page_size)
        return GetHomeResponse(page=Page(items=[Item(id=t.id, tweet=t, author=a) for t, a in found]))

    await design.load(stores, network)
    server = grpc.aio.server(
        handlers=[
            _service("tweetypie.v1.TweetypieService", "Post", post, PostRequest, PostResponse),
            _service("home_mixer.v1.HomeMixerService", "GetHome", home, GetHomeRequest, GetHomeResponse),
        ]
    )
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    ports.put(port)
    await server.wait_for_termination()


def _service(name, method, call, request, response):
    handler = grpc.unary_unary_rpc_method_handler(call, request.FromString, response.SerializeToString)
    return grpc.method_handlers_generic_handler(f"veery.api.{name}", {method: handler})
