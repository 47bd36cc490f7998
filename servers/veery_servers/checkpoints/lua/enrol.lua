-- KEYS: the roster of Fanout's workers, then any buckets.  ARGV: a worker's name, its lifetime in ms.
-- The roster has a slot for each worker, by seniority: its name, and when it is taken for dead.
-- Gives the worker's place on it, the number of workers, and the buckets.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local roster, living, place = redis.call('GET', KEYS[1]) or '', {}, nil
for at = 1, #roster, SLOT do
  local name, ends = struct.unpack('>c8d', roster, at)
  if name == ARGV[1] then place = #living + 1 end
  if name == ARGV[1] or ends > now then living[#living + 1] = roster:sub(at, at + SLOT - 1) end
end
place = place or #living + 1
living[place] = struct.pack('>c8d', ARGV[1], now + ARGV[2])
redis.call('SET', KEYS[1], table.concat(living))
return {place - 1, #living, #KEYS > 1 and redis.call('MGET', unpack(KEYS, 2)) or {}}
