-- KEYS: bucket, then timelines.  ARGV: the bucket as the caller read it, the bucket as it becomes,
-- length, then for each timeline its entries by rising id.
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
local length = tonumber(ARGV[3])
-- Trimming copies the timeline, so it waits until there is a tenth too much.
local longest = HEADER + math.floor(length * 1.1) * SLOT
for index = 2, #KEYS do
  local key, entries = KEYS[index], ARGV[index + 2]
  local last = redis.call('GETRANGE', key, '-16', '-1')
  if last ~= '' then
    if compare(entries, 1, last, 1) <= 0 then
      redis.call('SET', key, trim(merge(redis.call('GET', key), entries), length), 'KEEPTTL')
    elseif redis.call('APPEND', key, entries) > longest then
      redis.call('SET', key, trim(redis.call('GET', key), length), 'KEEPTTL')
    end
  end
end
redis.call('SET', KEYS[1], ARGV[2])
return 1
