-- Finds and counts jobs, by a `Plan` from `plans.py`.
--
-- While a script runs, the server does nothing else. So a call examines only a page of jobs.

local TESTS = {
  equals = function(value, wanted) return (value or false) == wanted end,
  among = function(value, wanted) return value and wanted[value] end,
  contains = function(value, wanted) return value and string.find(value, wanted, 1, true) end,
  at_least = function(value, wanted) return value and value >= wanted end,
  at_most = function(value, wanted) return value and value <= wanted end,
}

function TESTS.contains_any(value, texts)
  for _, text in ipairs(texts) do
    if TESTS.contains(value, text) then return true end
  end
end

-- A payload is not in its row, so it is read only for a job that meets the earlier conditions.
local function meets(id, row, conditions)
  for _, condition in ipairs(conditions) do
    if condition[1] == 'payload' then row.payload = redis.call('HGET', PAYLOADS, id) end
    if not TESTS[condition[2]](row[condition[1]], condition[3]) then return false end
  end
  return true
end

-- Returns the sorted sets that hold the plan's jobs, each with what its jobs have in common.
local function sources_of(plan)
  if plan.source == 'cancelling' then return {{key = CANCELLING}} end
  local sources = {}
  if plan.source == 'waiters' then
    for i, key in ipairs(plan.keys) do sources[i] = {key = WAITERS .. key, wait_key = key} end
    return sources
  end
  for _, status in ipairs(plan.statuses) do
    local queues = plan.queue and {plan.queue} or redis.call('SMEMBERS', QUEUES .. status)
    for _, queue in ipairs(queues) do
      local indexes = indexes_of(status, queue)
      sources[#sources + 1] = {key = indexes[plan.source], status = status, queue = queue}
      if plan.source == 'sorted' and status == 'ready' then
        sources[#sources + 1] = {key = indexes.grouped, status = status, queue = queue}
      end
    end
  end
  return sources
end

-- Returns the plan's range of members. A colon sorts after every digit.
local function bounds_of(plan)
  if not (plan.least or plan.most) then return '-', '+' end
  if plan.source == 'ids' then return '[' .. plan.least, '[' .. plan.most end
  local least, most = plan.least or -math.huge, plan.most or math.huge
  return '[' .. time_digits(least), '(' .. time_digits(most) .. ':'
end

-- Merges the sources with a binary heap, and returns their first `count` members past `cursor`.
-- Lua compares text by the server's locale, which is safe because members are all digits.
local function first_members(plan, cursor, count)
  local sources, is_reversed, heap, members = sources_of(plan), plan.is_reversed, {}, {}
  local from, to = bounds_of(plan)
  if is_reversed then from, to = to, from end
  from = cursor and '(' .. cursor or from

  local function precedes(a, b)
    if is_reversed then return a.head > b.head end
    return a.head < b.head
  end

  for _, source in ipairs(sources) do
    source.read = reader(source.key, from, to, is_reversed, math.ceil(count / #sources))
    source.head = source.read()
    if source.head then heap[#heap + 1] = source end
  end
  table.sort(heap, precedes)
  while heap[1] do
    members[#members + 1] = heap[1].head
    if #members == count then break end
    heap[1].head = heap[1].read()
    if not heap[1].head then
      heap[1] = heap[#heap]
      heap[#heap] = nil
    end
    local parent, child = 1, 2
    while heap[child] do
      if heap[child + 1] and precedes(heap[child + 1], heap[child]) then child = child + 1 end
      if not precedes(heap[child], heap[parent]) then break end
      heap[parent], heap[child] = heap[child], heap[parent]
      parent, child = child, 2 * child
    end
  end
  return members
end

local function candidates(plan, page)
  if plan.source == 'given' then return page.ids end
  if plan.source == 'unique' then return {redis.call('HGET', UNIQUE, plan.keys[1]) or nil} end
  return first_members(plan, page.cursor, page.size)
end

-- Returns up to `page.limit` matches among the page's jobs, and where the next page starts.
function operations.select(plan, page, locking, with_bodies)
  local members, ids = candidates(plan, page), {}
  for i, member in ipairs(members) do ids[i] = id_in(member) end
  local stored, rivals = look_up('HMGET', ROWS, ids), locking ~= 'no' and rivals_for(ids) or {}
  local found, packed, examined, bytes = {}, {}, 0, 0
  local must_unpack = with_bodies or #plan.conditions > 0
  for i, id in ipairs(ids) do
    if #found == page.limit or bytes >= request.most_bytes then break end
    examined = i
    local row = stored[i] and (must_unpack and cmsgpack.unpack(stored[i]) or {})
    if row then row.id = tonumber(id) end
    if row and meets(id, row, plan.conditions) then
      if not rivals[id] then
        found[#found + 1], packed[#packed + 1] = id, stored[i]
        bytes = bytes + #stored[i] + (with_bodies and row.size or 0)
      elseif locking == 'wait' then
        wait_for(rivals[id])
      end
    end
    if row and row.payload then bytes = bytes + row.size end
  end
  if locking ~= 'no' then take_locks(found) end
  return {
    ids = found,
    payloads = with_bodies and bodies_to_send(PAYLOADS, found),
    results = with_bodies and bodies_to_send(RESULTS, found),
    examined = examined,
    cursor = (examined < #members or #members == page.size) and members[examined],
  }, packed
end

local function count_by_minute(source, from, to, counts)
  while true do
    local first = redis.call('ZRANGEBYLEX', source.key, from, to, 'LIMIT', 0, 1)[1]
    if not first then return end
    local finished_at = cmsgpack.unpack(redis.call('HGET', ROWS, id_in(first))).finished_at
    local minute = math.floor(finished_at / 60)
    local next_minute = time_digits(60 * (minute + 1))
    local count = redis.call('ZLEXCOUNT', source.key, from, '(' .. next_minute)
    counts[#counts + 1] = {status = source.status, queue = source.queue, minute = minute, n = count}
    from = '[' .. next_minute
  end
end

local function count_by_tally(source, counts)
  local status, queue = source.status, source.queue
  local sizes = redis.call('HGETALL', indexes_of(status, queue).tally)
  local rest = {status = status, queue = queue, n = redis.call('ZCARD', source.key)}
  counts[#counts + 1] = rest
  for i = 1, #sizes, 2 do
    local n = sizes[i + 1] + 0
    counts[#counts + 1] = {status = status, queue = queue, [TALLIED[status]] = sizes[i], n = n}
    rest.n = rest.n - n
  end
end

-- Counts from the indexes alone. A count by minute needs a plan with no upper bound.
function operations.count(plan, by)
  local counts, from, to = {}, bounds_of(plan)
  for _, source in ipairs(sources_of(plan)) do
    if by.minute then
      count_by_minute(source, from, to, counts)
    elseif by[TALLIED[source.status]] then
      count_by_tally(source, counts)
    else
      source.n, source.key = redis.call('ZLEXCOUNT', source.key, from, to), nil
      counts[#counts + 1] = source
    end
  end
  return counts
end

function operations.history(ids)
  local attempts = {}
  for _, id in ipairs(ids) do
    for _, attempt in ipairs(redis.call('LRANGE', HISTORY .. id, 0, -1)) do
      attempts[#attempts + 1] = attempt
    end
  end
  return attempts
end

function operations.next_due()
  local soonest = tonumber(redis.call('ZRANGE', EXPIRIES, 0, 0, 'WITHSCORES')[2] or math.huge)
  local member = first_members({source = 'sorted', statuses = {'delayed'}}, nil, 1)[1]
  if member then
    local row = cmsgpack.unpack(redis.call('HGET', ROWS, id_in(member)))
    soonest = math.min(soonest, row.available_at)
  end
  return soonest < math.huge and soonest - now or nil
end
