-- KEYS: bucket, timeline, bucket, timeline, ...  ARGV: lifetime or 0, then 2 bytes for each timeline: how
-- many of its newest entries are wanted.
-- Gives for each its bucket's position, floor, follow version and entries, or '' if it does not count.
local buckets, found = {}, {}
for index = 1, #KEYS / 2 do
  local name, key = KEYS[2 * index - 1], KEYS[2 * index]
  local bucket = buckets[name] or redis.call('GET', name) or ''
  buckets[name] = bucket
  local header = redis.call('GETRANGE', key, '0', '31')
  found[index] = ''
  if header:sub(1, 16) == bucket:sub(1, 8) .. NO_NONCE then
    local size = struct.unpack('>I2', ARGV[2], 2 * index - 1) * SLOT
    local entries = redis.call('GETRANGE', key, -size - HEADER, '-1'):sub(HEADER + 1)
    found[index] = bucket:sub(9) .. header:sub(FLOOR) .. entries
    if ARGV[1] ~= '0' then redis.call('EXPIRE', key, ARGV[1]) end
  end
end
return found
