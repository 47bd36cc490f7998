-- KEYS: timelines.  ARGV: an author's id.
for _, key in ipairs(KEYS) do
  local timeline = redis.call('GET', key)
  if timeline and timeline:find(ARGV[1], HEADER + 1, true) then
    local kept = {timeline:sub(1, HEADER)}
    for at = HEADER + 1, #timeline, SLOT do
      if timeline:sub(at + 8, at + 15) ~= ARGV[1] then kept[#kept + 1] = timeline:sub(at, at + SLOT - 1) end
    end
    redis.call('SET', key, table.concat(kept), 'KEEPTTL')
  end
end
