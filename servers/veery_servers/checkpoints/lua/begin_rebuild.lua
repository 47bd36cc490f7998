-- KEYS: bucket, timeline.  ARGV: a new generation, the caller's position, nonce, lifetime.
-- Leaves a placeholder that cannot be read but receives deliveries, unless a rebuild is under way.
local bucket = redis.call('GET', KEYS[1])
if not bucket or bucket:sub(9, 16) ~= ARGV[2]:sub(1, 8) then
  bucket = ARGV[1] .. ARGV[2]
  redis.call('SET', KEYS[1], bucket)
end
local generation, header = bucket:sub(1, 8), redis.call('GETRANGE', KEYS[2], 0, 15)
if header:sub(1, 8) == generation and header:sub(9) ~= NO_NONCE then return 0 end
redis.call('SET', KEYS[2], generation .. ARGV[3] .. string.rep('\0', SLOT), 'EX', ARGV[4])
return 1
