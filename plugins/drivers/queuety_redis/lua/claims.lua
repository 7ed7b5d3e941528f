-- Claims: in plain order, by turns, and within caps. A script runs alone, so caps are exact.

local SERVED = PREFIX .. 'served:' -- With a queue, a hash of each priority's latest group.

local UNGROUPED = '' -- No group can have this name.
local MOST_REMEMBERED = 100 -- Some programs give each job a priority of its own.

local function without_locked(members)
  if redis.call('EXISTS', LOCKS) == 0 then return members end
  local ids, free = {}, {}
  for i, member in ipairs(members) do ids[i] = id_in(member) end
  local rivals = rivals_for(ids)
  for i, id in ipairs(ids) do
    if not rivals[id] then free[#free + 1] = members[i] end
  end
  return free
end

local function first_after(key, text)
  return redis.call('ZRANGEBYLEX', key, '(' .. text, '+', 'LIMIT', 0, 1)[1]
end

local function choose_in_order(ready, limit)
  local ids, read = {}, reader(ready.sorted, '-', '+', false, limit, without_locked)
  for member in read do
    ids[#ids + 1] = id_in(member)
    if #ids == limit then break end
  end
  return ids
end

-- Returns a function that gives each group of a priority once, by name, starting after `last`.
local function groups_after(ready, rank, last)
  local group, has_wrapped, is_done = last, false, false
  local function following(name)
    local member = first_after(ready.turns, rank .. name .. '\1')
    if member and starts_with(member, rank) then
      return string.sub(member, RANK_DIGITS + 1, -ID_DIGITS - 2)
    end
  end
  -- The last group may have no job left, so the round ends at the one that it began with.
  local first = following(last)
  return function()
    if is_done then return nil end
    group = following(group)
    if has_wrapped and group == first then
      is_done = true
      return nil
    end
    if not group then group, has_wrapped = UNGROUPED, true end
    return group
  end
end

local function choose_in_turns(ready, limit, group_cap)
  local ids, running = {}, {}

  local function has_room(group)
    if not group_cap or group == UNGROUPED then return true end
    local sizes = indexes_of('processing', ready.queue).tally
    running[group] = running[group] or tonumber(redis.call('HGET', sizes, group) or 0)
    return running[group] < group_cap
  end

  local function take(turn)
    local member = has_room(turn.group) and turn.read()
    if member then
      ids[#ids + 1], running[turn.group] = id_in(member), (running[turn.group] or 0) + 1
    end
    return member
  end

  local function turn_of(rank, group)
    local key, from, to = ready.sorted, rank, rank .. ':'
    if group ~= UNGROUPED then
      key, from, to = ready.turns, rank .. group .. '\0', rank .. group .. '\1'
    end
    return {group = group, read = reader(key, '[' .. from, '(' .. to, false, 2, without_locked)}
  end

  local function serve(rank)
    local turns, last = {}, redis.call('HGET', SERVED .. ready.queue, rank) or UNGROUPED
    for group in groups_after(ready, rank, last) do
      local turn = has_room(group) and turn_of(rank, group)
      if turn and take(turn) then turns[#turns + 1] = turn end
      if #ids == limit then return end
    end
    local at = 1
    while turns[at] and #ids < limit do
      if take(turns[at]) then turns[#turns + 1] = turns[at] end
      at = at + 1
    end
  end

  local passed = ''
  while #ids < limit do
    local plain, grouped = first_after(ready.sorted, passed), first_after(ready.grouped, passed)
    local first = plain and grouped and (plain < grouped and plain or grouped) or plain or grouped
    if not first then break end
    local rank = string.sub(first, 1, RANK_DIGITS)
    serve(rank)
    passed = rank .. ':'
  end
  return ids
end

local function remember_turns(ready, ids)
  local key, last = SERVED .. ready.queue, {}
  local has_groups = redis.call('EXISTS', ready.turns) == 1
  if not has_groups or redis.call('HLEN', key) > MOST_REMEMBERED then redis.call('DEL', key) end
  if not has_groups then return end
  for _, id in ipairs(ids) do last[rank_of(rows[id].priority)] = rows[id].group or UNGROUPED end
  for rank, group in pairs(last) do redis.call('HSET', key, rank, group) end
end

local function is_paused(queue)
  return redis.call('HEXISTS', CELLS, request.paused .. queue) == 1
end

function operations.claim(queue, limit, token, worker, lease, cap, group_cap)
  local ready = indexes_of('ready', queue)
  if cap then
    limit = math.min(limit, cap - redis.call('ZCARD', indexes_of('processing', queue).ids))
  end
  if limit <= 0 or is_paused(queue) then return {{}, {}} end
  local has_groups = redis.call('EXISTS', ready.turns) == 1
  local chosen = (has_groups and choose_in_turns or choose_in_order)(ready, limit, group_cap)
  read_rows(chosen)
  local ids, bytes, packed = {}, 0, {}
  for i, id in ipairs(chosen) do
    if bytes >= request.most_bytes then break end
    local row = rows[id]
    will_change(id, row, true)
    row.status, row.token, row.worker = 'processing', token, worker
    row.started_at, row.lease_until = now, now + lease
    ids[i], bytes = id, bytes + row.size + #(row.meta or '')
  end
  local stored = store_jobs()
  if has_groups then remember_turns(ready, ids) end
  for i = 1, #ids do packed[i] = stored[2 * i] end
  return {ids, bodies_to_send(PAYLOADS, ids)}, packed
end

function operations.ready_queues()
  local queues = {}
  for _, queue in ipairs(redis.call('SMEMBERS', QUEUES .. 'ready')) do
    if not is_paused(queue) then queues[#queues + 1] = queue end
  end
  return queues
end
