-- KEYS: timelines.  ARGV: an entry.
for _, key in ipairs(KEYS) do
  local timeline = redis.call('GET', key)
  local at = timeline and timeline:find(ARGV[1], HEADER + 1, true)
  if at and at % SLOT == 1 then
    redis.call('SET', key, timeline:sub(1, at - 1) .. timeline:sub(at + SLOT), 'KEEPTTL')
  end
end
