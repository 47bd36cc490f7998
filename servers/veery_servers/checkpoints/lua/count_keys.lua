return redis.call('DBSIZE')
