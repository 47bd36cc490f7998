-- Comes first in every script. The package's docstring describes the format.
local SLOT, HEADER, FLOOR = 16, 32, 17
local NO_NONCE = string.rep('\0', 8)

-- Compares two ids. Lua's numbers cannot hold one, and its strings compare by locale.
local function compare(a, a_at, b, b_at)
  local a_high, a_low = struct.unpack('>I4I4', a, a_at)
  local b_high, b_low = struct.unpack('>I4I4', b, b_at)
  return a_high == b_high and a_low - b_low or a_high - b_high
end

-- Merges from the end, where late entries belong. The floor sits where an entry's id would, and
-- stops the merge.
local function merge(timeline, entries)
  local at, from, later = #timeline - SLOT + 1, #entries - SLOT + 1, {}
  while from > 0 do
    local order = compare(entries, from, timeline, at)
    if order > 0 then
      later[#later + 1], from = entries:sub(from, from + SLOT - 1), from - SLOT
    elseif at == FLOOR then
      break
    elseif order == 0 then
      from = from - SLOT
    else
      later[#later + 1], at = timeline:sub(at, at + SLOT - 1), at - SLOT
    end
  end
  local pieces = {timeline:sub(1, at + SLOT - 1)}
  for index = #later, 1, -1 do pieces[#pieces + 1] = later[index] end
  return table.concat(pieces)
end

-- Keeps the newest entries. The floor becomes the highest id dropped.
local function trim(timeline, length)
  local kept = #timeline - length * SLOT + 1
  if kept <= HEADER + 1 then return timeline end
  local floor = timeline:sub(kept - SLOT, kept - 9)
  return timeline:sub(1, FLOOR - 1) .. floor .. timeline:sub(FLOOR + 8, HEADER) .. timeline:sub(kept)
end
