"""Which partition has an account's tweets."""

# Snowflake ids mostly end in zeros, so they are first reduced by a large prime.
_PRIME = 1_000_003


def partition_of(author_id: int, partitions: int) -> int:
    return author_id % _PRIME % partitions
