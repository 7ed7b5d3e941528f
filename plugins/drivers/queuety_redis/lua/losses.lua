-- Notices keys that have vanished, by a flush, an eviction or a restart from older data.

local function size(command, key)
  return redis.call(command, key)
end

-- This takes a few commands for each queue, so a client asks for it only now and then.
local function has_all_indexes()
  local total = 0
  for _, status in ipairs(request.audit) do
    for _, queue in ipairs(redis.call('SMEMBERS', QUEUES .. status)) do
      local indexes = indexes_of(status, queue)
      local count, grouped = size('ZCARD', indexes.ids), size('ZCARD', indexes.grouped)
      local is_sorted = status ~= 'processing' and status ~= 'waiting'
      if is_sorted and size('ZCARD', indexes.sorted) + grouped ~= count then return false end
      if grouped ~= size('ZCARD', indexes.turns) then return false end
      total = total + count
    end
  end
  return total == size('HLEN', ROWS)
end

-- A client sends what it has seen of the keys: when they were created, and the last id.
local function check_losses()
  if request.created and request.created ~= created then refuse('vanished') end
  if request.last_id > tonumber(last_id or 0) then refuse('went back') end
  local jobs = size('HLEN', ROWS)
  local is_whole = jobs == size('HLEN', PAYLOADS) and (version or jobs == 0)
    and size('HLEN', CELLS) == size('ZCARD', CELL_KEYS)
  if not is_whole or request.audit and not has_all_indexes() then refuse('damaged') end
end
