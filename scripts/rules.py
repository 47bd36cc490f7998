"""The rules that keep feeds right, each with its test and the edits that take it out."""

from typing import NamedTuple


class Rule(NamedTuple):
    name: str
    test: str
    # A file of veery_servers, a text that is in it once, and what replaces that text.
    edits: list[tuple[str, str, str]]


_PLACEHOLDER = """\
        nonce = await self._store.begin_rebuild(user_id, position)
        if nonce is None:
            return None
"""
_DELETE = "        _revise(draft, tweet_id, events.KIND_TWEET_DELETED)\n"
_UNDELETE = "    _revise(draft, tweet_id, events.KIND_TWEET_UNDELETED)\n"
_ONLY_CHANGES_WAIT = [
    (
        "events/writer.py",
        "            if events:\n",
        "            self._wrote = bool(events)\n            if events:\n",
    ),
    ("events/writer.py", "committed_at = monotonic()", "committed_at = monotonic() * self._wrote"),
]

RULES = [
    Rule(
        "stored entries are checked against current follows",
        "test_a_delivery_that_outlasts_an_unfollow_is_not_shown",
        [("timeline/home.py", '[relations.includes_each(entries[::-2].astype("i8"))]', "")],
    ),
    Rule(
        "delivery compares and sets the bucket's position",
        "test_a_rollback_during_a_delivery_leaves_no_hole",
        [("checkpoints/lua/deliver.lua", "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end", "")],
    ),
    Rule(
        "Fanout resumes from the stored position",
        "test_fanout_repeats_what_a_rollback_lost",
        [
            (
                "fanout/worker.py",
                "follower.read(start)",
                "follower.read(getattr(self, 'own', start)); self.own = chunk.end",
            )
        ],
    ),
    Rule(
        "idle buckets advance",
        "test_a_timeline_that_gets_nothing_outlives_the_logs_retention",
        [
            (
                "checkpoints/lua/deliver.lua",
                "local length =",
                "if #KEYS == 1 then return 1 end\nlocal length =",
            ),
            (
                "fanout/worker.py",
                "await self._advance(behind, failed)",
                "await self._advance(behind, failed); return",
            ),
        ],
    ),
    Rule(
        "a missing position starts a random generation",
        "test_a_timeline_is_not_trusted_once_its_position_was_evicted",
        [("checkpoints/store.py", "(os.urandom(8), position.packed", "(b'constant', position.packed")],
    ),
    Rule(
        "a timeline of another generation is absent",
        "test_a_timeline_is_not_trusted_once_its_position_was_evicted",
        [("checkpoints/lua/read.lua", "header:sub(1, 16) == bucket:sub(1, 8) ..", "header:sub(9, 16) ==")],
    ),
    Rule(
        "a rebuild makes its placeholder before it reads Postgres",
        "test_a_tweet_posted_during_a_rebuild_is_kept",
        [
            ("timeline/rebuild.py", _PLACEHOLDER, ""),
            ("timeline/rebuild.py", "        built = ", _PLACEHOLDER + "        built = "),
        ],
    ),
    Rule(
        "a rebuild keeps what its placeholder received",
        "test_a_tweet_posted_during_a_rebuild_is_kept",
        [("checkpoints/lua/finish_rebuild.lua", "placeholder:sub(HEADER + 1)", "''")],
    ),
    Rule(
        "a placeholder cannot be read",
        "test_a_timeline_is_not_read_during_its_rebuild",
        [
            (
                "checkpoints/lua/read.lua",
                "header:sub(1, 16) == bucket:sub(1, 8) .. NO_NONCE",
                "header ~= '' and header:sub(1, 8) == bucket:sub(1, 8)",
            )
        ],
    ),
    Rule(
        "a rebuild merges only if its nonce survives",
        "test_a_rebuild_that_lost_its_placeholder_does_not_fill_anothers",
        [("checkpoints/lua/finish_rebuild.lua", " or placeholder:sub(9, 16) ~= ARGV[1]", "")],
    ),
    Rule(
        "follows newer than the timeline are pulled",
        "test_a_tweet_posted_between_unfollow_and_refollow_is_in_the_feed",
        [("timeline/home.py", "pulled = list({*pulled, *newly_followed})", "pass")],
    ),
    Rule(
        "Fanout reads the followers after the event",
        "test_one_who_follows_during_a_round_of_delivery_gets_the_next_tweet",
        [("fanout/worker.py", "await self._node.follower.reach_caller(chunk.heads.packed)", "pass")],
    ),
    Rule(
        "the pulled mark is stored",
        "test_an_author_who_drops_below_the_limit_loses_no_tweet",
        [("socialgraph/draft.py", "self._nodes.edit(author).pulled = True", "pass")],
    ),
    Rule(
        "the pulled mark is logged",
        "test_an_author_who_drops_below_the_limit_loses_no_tweet",
        [("socialgraph/draft.py", "self._tell(events.KIND_AUTHOR_PULLED, author, 0)", "pass")],
    ),
    Rule(
        "the pulled mark is never cleared",
        "test_an_author_who_drops_below_the_limit_loses_no_tweet",
        [
            (
                "socialgraph/draft.py",
                "node.following += step",
                "node.following += step; self._change_followers(other).pulled &= step > 0",
            )
        ],
    ),
    Rule(
        "pulled authors are confirmed after Redis is read",
        "test_an_author_marked_as_pulled_during_a_read_is_pulled_by_it",
        [("timeline/home.py", "await self._follower.confirm_or_degrade()", "pass")],
    ),
    Rule(
        "a cached timeline's floor never falls",
        "test_an_old_id_that_comes_late_hides_no_newer_entry",
        [("checkpoints/lua/format.lua", "if order > 0 then", "if order > 0 or at == FLOOR then")],
    ),
    Rule(
        "Thunder's floor never falls",
        "test_an_old_id_that_comes_late_hides_no_newer_entry",
        [("timeline/thunder.py", "max([floor, *ids[depth", "max([0, *ids[depth")],
    ),
    Rule(
        "the floor applies to the tail",
        "test_an_old_id_that_comes_late_hides_no_newer_entry",
        [("timeline/home.py", "if floor < each < before", "if each < before")],
    ),
    Rule(
        "a tail that lacks events is not trusted",
        "test_a_restart_loses_nothing_that_was_not_yet_delivered",
        [("timeline/tail.py", "known = self.covers(position) and ", "known = ")],
    ),
    Rule(
        "sources hold soft-deleted entries",
        "test_a_tweet_that_was_deleted_when_cached_returns_on_undelete",
        [
            (
                "tweetypie/lifecycle.py",
                _DELETE,
                _DELETE + "        draft.entries.remove((tweet.author_id, tweet_id))\n",
            ),
            (
                "tweetypie/lifecycle.py",
                _UNDELETE,
                _UNDELETE + "    draft.entries.add(tables.EntryRow(tweet.author_id, tweet_id))\n",
            ),
        ],
    ),
    Rule(
        "sources hold muted entries",
        "test_entries_that_were_hidden_when_cached_return_on_unmute_and_unblock",
        [
            (
                "timeline/rebuild.py",
                "relations.authors.tolist()",
                "{*relations.authors.tolist()} - {*relations.restrictions.bits}",
            )
        ],
    ),
    Rule(
        "positions carry the epoch",
        "test_a_restore_leaves_no_ghost_and_no_hole",
        [("events/log.py", "SET epoch = $1, lineage", "SET epoch = $1::bigint * 0, lineage")],
    ),
    Rule(
        "a start of Postgres begins an epoch",
        "test_a_restore_leaves_no_ghost_and_no_hole",
        [("events/log.py", "extract(epoch FROM pg_postmaster_start_time()), ", "")],
    ),
    Rule(
        "each read of the log checks its epoch's run",
        "test_a_restore_leaves_no_ghost_and_no_hole",
        [("events/log.py", " WHERE run = {_RUN}", "")],
    ),
    Rule(
        "memory that is ahead of the log ends the epoch",
        "test_a_log_that_is_found_to_have_gone_back_starts_an_epoch",
        [("events/follower.py", "await log.end_epoch(self._db, heads.epoch)", "pass")],
    ),
    Rule(
        "Redis that is ahead of the log ends the epoch",
        "test_a_log_that_is_found_to_have_gone_back_starts_an_epoch",
        [("timeline/home.py", "if not await self._follower.reach(position):", "if False:")],
    ),
    Rule(
        "Kafka that is ahead of the log ends the epoch",
        "test_kafka_that_is_ahead_of_the_log_ends_the_epoch",
        [("events/follower.py", "await self._end_epoch_unless_reached(reached)", "pass")],
    ),
    Rule(
        "a head is not acted on until its shards have committed",
        "test_a_head_is_not_acted_on_until_its_writers_locks_are_gone[reader]",
        [("events/log.py", 'CASE WHEN head > after THEN {_lock_on("head")} END', "0")],
    ),
    Rule(
        "a callee catches up to its caller's position",
        "test_a_server_catches_up_to_its_caller",
        [("events/follower.py", "if not await self.reach(Position.unpack(packed)):", "if False:")],
    ),
    Rule(
        "an invalidation detaches the fill in flight",
        "test_a_read_after_a_write_does_not_join_a_fill_from_before_it",
        [("events/cache.py", "self._fills.pop(key, None)", "pass")],
    ),
    Rule(
        "a detached fill is discarded",
        "test_a_fill_from_before_memory_was_dropped_is_not_kept",
        [("events/cache.py", "in attached:\n            value =", "in keys:\n            value =")],
    ),
    Rule(
        "a process behind the log's retention drops its memory",
        "test_a_process_that_falls_behind_a_trimmed_log_drops_its_memory",
        [("events/follower.py", "for handler in self._on_reset:", "for handler in ():")],
    ),
    Rule(
        "a row older than its event is not cached",
        "test_a_row_older_than_its_event_is_not_cached",
        [("events/cache.py", "version >= self._announced_version(key, row)", "True")],
    ),
    Rule(
        "visibility is read after the tweet",
        "test_words_written_after_a_block_are_not_judged_by_relations_from_before_it",
        [("hydration/candidates.py", "await self._follower.confirm_or_degrade()", "pass")],
    ),
    Rule(
        "a remembered top takes no entry below its last",
        "test_an_old_id_that_comes_late_does_not_extend_a_remembered_top",
        [("timeline/first_pages.py", "floor = 0 if top.ended else ids[-1]", "floor = 0")],
    ),
    Rule(
        "a remembered top counts posts before it is read",
        "test_a_tweet_posted_while_a_top_is_read_is_in_the_next_page",
        [("timeline/first_pages.py", "version, posts_seen, now", "version, self._posts.count, now")],
    ),
    Rule(
        "a change of relations voids a remembered top",
        "test_a_first_page_is_read_again_without_redis_and_follows_every_change",
        [("timeline/first_pages.py", " or top.relations_version != relations.versions[0]", "")],
    ),
    Rule(
        "only a top of the cached relations is remembered",
        "test_a_top_is_not_taken_to_have_a_follow_that_came_while_it_was_read",
        [("timeline/first_pages.py", " and self._relations.peek(user_id) is relations[index]", "")],
    ),
    Rule(
        "a gap in recent posts voids a remembered top",
        "test_a_process_that_falls_behind_a_trimmed_log_forgets_its_tops",
        [("hydration/recent.py", "self.count += _REMEMBERED + 1", "pass")],
    ),
    Rule(
        "a remembered candidate goes with any of its parts",
        "test_a_remembered_item_shows_each_change_to_what_it_refers_to",
        [("hydration/candidates.py", "if tweet.id != entry_id:", "if False:")],
    ),
    Rule(
        "only a candidate with current parts is remembered",
        "test_an_item_that_changes_while_it_is_made_is_not_remembered",
        [("hydration/candidates.py", "is_current and tweet.id", "tweet.id")],
    ),
    Rule(
        "a writer waits out the lease",
        "test_a_write_returns_only_once_every_replica_reflects_it",
        [("events/follower.py", "since + self.lease", "since")],
    ),
    Rule(
        "a writer checks the clock after it sleeps",
        "test_a_write_returns_only_once_every_replica_reflects_it",
        [("events/follower.py", "while (left :=", "if (left :=")],
    ),
    Rule(
        "a no-op waits out the lease",
        "test_a_repeat_does_not_return_within_the_first_writes_lease[no-op]",
        _ONLY_CHANGES_WAIT,
    ),
    Rule(
        "a replay waits out the lease",
        "test_a_repeat_does_not_return_within_the_first_writes_lease[replay]",
        _ONLY_CHANGES_WAIT,
    ),
    Rule(
        "a lease counts from when its catch-up began",
        "test_a_slow_catch_up_counts_from_when_it_began",
        [("events/follower.py", "self._confirmed_at = began", "self._confirmed_at = monotonic()")],
    ),
    Rule(
        "a timeline is rebuilt once however many ask",
        "test_many_reads_of_a_missing_timeline_rebuild_it_once",
        [
            ("timeline/rebuild.py", "if user_id not in self._running:", "if True:"),
            ("timeline/rebuild.py", "del self._running[user_id]", "self._running.pop(user_id, None)"),
        ],
    ),
    Rule(
        "rebuilds are paced",
        "test_after_a_flush_under_load_rebuilds_are_paced_and_no_read_is_wrong",
        [("timeline/rebuild.py", " + 1 / self._node.settings.rebuild_rate", "")],
    ),
]
