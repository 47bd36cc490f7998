-- KEYS: buckets.
return redis.call('MGET', unpack(KEYS))
