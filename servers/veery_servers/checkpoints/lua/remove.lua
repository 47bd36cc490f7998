-- KEYS: timelines.  ARGV: for each, the entries to take out of it.
for index, key in ipairs(KEYS) do
  local stored, entries = redis.call('GET', key), ARGV[index]
  local timeline = stored
  for from = 1, stored and #entries or 0, SLOT do
    local at = timeline:find(entries:sub(from, from + SLOT - 1), HEADER + 1, true)
    if at and at % SLOT == 1 then timeline = timeline:sub(1, at - 1) .. timeline:sub(at + SLOT) end
  end
  if timeline ~= stored then redis.call('SET', key, timeline, 'KEEPTTL') end
end
