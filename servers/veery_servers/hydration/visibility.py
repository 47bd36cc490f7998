"""Who may see a tweet, and what a viewer has asked not to see. Nothing else decides either.

A rule gives the reason for leaving a candidate out, or None to keep it.
"""

from collections.abc import Callable, Collection

from veery_servers.hydration.candidate import Candidate
from veery_servers.hydration.records import UserRecord
from veery_servers.hydration.viewer import BLOCKED_BY, BLOCKING, MUTING, RETWEETS_OFF, Viewer

Rule = Callable[[Viewer, Candidate], str | None]


def passing(viewer: Viewer, candidates: list[Candidate], rules: Collection[Rule]) -> list[Candidate]:
    """The candidates that none of these rules of this module leaves out.

    Most entries are plain, and by an account that the viewer has not restricted. Without muted words,
    no rule has anything against those, so none is asked.
    """
    restrictions, has_no_words = viewer.restrictions, not viewer.relations.muted_words
    return [
        each
        for each in candidates
        if (each.is_plain and has_no_words and not (restrictions and each.poster.id in restrictions))
        or not _is_left_out(viewer, each, rules)
    ]


def _is_left_out(viewer: Viewer, candidate: Candidate, rules: Collection[Rule]) -> bool:
    for rule in rules:  # noqa: SIM110
        if rule(viewer, candidate):
            return True
    return False


def account_unlisted(viewer: Viewer, account: UserRecord) -> bool:
    """A search for accounts finds protected ones, which is how one comes to ask to follow them."""
    return account_unseen(viewer, account, with_tweets=False) is not None


def account_unseen(viewer: Viewer, account: UserRecord, with_tweets: bool = True) -> str | None:
    if account.suspended and account.id != viewer.id:
        return "is suspended" if account.id else "is deleted"
    if account.protected and with_tweets and not viewer.relations.includes(account.id):
        return "is protected, and has not approved the viewer"
    if viewer.restrictions and (bits := viewer.restrictions.get(account.id, 0)) & (BLOCKING | BLOCKED_BY):
        return "is blocked by the viewer" if bits & BLOCKING else "has blocked the viewer"
    return None


def unseen(viewer: Viewer, candidate: Candidate) -> str | None:
    """Every surface applies this rule, to entries and to the tweets that they quote."""
    if candidate.tweet.deleted:
        return "the tweet is deleted"
    if why := account_unseen(viewer, candidate.author):
        return f"the author {why}"
    if candidate.entry is not candidate.tweet:
        if candidate.entry.deleted:
            return "the retweet was undone"
        if why := account_unseen(viewer, candidate.poster):
            return f"the retweeter {why}"
    return None


def muted(viewer: Viewer, candidate: Candidate) -> str | None:
    restrictions, words = viewer.restrictions, viewer.relations.muted_words
    if not (restrictions or words) or candidate.poster.id == viewer.id:
        return None
    tweet = candidate.tweet
    if restrictions.get(tweet.author_id, 0) & MUTING:
        return "the author is muted"
    if restrictions.get(tweet.quoted_author_id, 0) & MUTING:
        return "the quoted author is muted"
    if restrictions.get(tweet.reply_to_author_id, 0) & MUTING:
        return "the replied-to author is muted"
    if candidate.entry is not tweet and (bits := restrictions.get(candidate.poster.id, 0)):
        if bits & MUTING:
            return "the retweeter is muted"
        if bits & RETWEETS_OFF:
            return "the retweeter's retweets are turned off"
    if words and words.matches(tweet.message().text):
        return "the tweet contains a muted word"
    return None


def reply_to_stranger(viewer: Viewer, candidate: Candidate) -> str | None:
    replied_to = candidate.entry.reply_to_author_id
    if (
        not replied_to
        or candidate.poster.id in (replied_to, viewer.id)
        or viewer.relations.includes(replied_to)
    ):
        return None
    return "it replies to an account that the viewer does not follow"
