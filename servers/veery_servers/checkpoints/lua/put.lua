-- ARGV: the value, and its lifetime in seconds.
return redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])
