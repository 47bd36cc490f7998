-- KEYS: timeline.  ARGV: nonce, the timeline from its floor onwards, length, lifetime.
local placeholder = redis.call('GET', KEYS[1])
if not placeholder or placeholder:sub(9, 16) ~= ARGV[1] then return 0 end
local timeline = placeholder:sub(1, 8) .. NO_NONCE .. ARGV[2]
if compare(placeholder, FLOOR, timeline, FLOOR) > 0 then
  -- So much was delivered meanwhile that the placeholder was trimmed.
  redis.call('DEL', KEYS[1])
  return 0
end
redis.call('SET', KEYS[1], trim(merge(timeline, placeholder:sub(HEADER + 1)), tonumber(ARGV[3])), 'EX', ARGV[4])
return 1
