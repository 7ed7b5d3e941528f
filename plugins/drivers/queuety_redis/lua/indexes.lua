-- The indexes of jobs.
--
-- Each is a sorted set whose scores are all 0, so that it is ordered by the text of its members
-- and a search can go on from any member. A member ends with a job's id, which has 16 digits.

local ID_DIGITS, RANK_DIGITS = 16, 10

local QUEUES = PREFIX .. 'queues:' -- With a status, the set of queues that have such jobs.
local WAITERS = PREFIX .. 'waiters:' -- With a wait key, the jobs parked on it, by priority.
local CANCELLING = PREFIX .. 'cancelling' -- The running jobs that were asked to stop.

local ENDED = {done = true, failed = true, skipped = true, cancelled = true}

-- The columns that decide where a job is indexed, and that can change.
local INDEXED = {
  status = true, available_at = true, finished_at = true, wait_key = true, unique_key = true,
  cancelling = true, group = true, waits_for = true,
}

-- For each of these statuses, the column whose values are counted.
local TALLIED = {ready = 'group', processing = 'group', delayed = 'waits_for', waiting = 'waits_for'}

local known_indexes = {}

-- Returns the keys that index the jobs of one status in one queue.
local function indexes_of(status, queue)
  known_indexes[status] = known_indexes[status] or {}
  local found = known_indexes[status][queue]
  if not found then
    local suffix = status .. ':' .. queue
    found = {
      status = status,
      queue = queue,
      ids = PREFIX .. 'ids:' .. suffix,
      -- Delayed and ended jobs by time, or the ready jobs that have no group by priority.
      sorted = PREFIX .. 'sorted:' .. suffix,
      -- The ready jobs that have a group: by priority; and by priority and then group.
      grouped = PREFIX .. 'grouped:' .. suffix,
      turns = PREFIX .. 'turns:' .. suffix,
      -- A hash of how many jobs have each value of the `TALLIED` column.
      tally = PREFIX .. 'groups:' .. suffix,
    }
    known_indexes[status][queue] = found
  end
  return found
end

local ranks = {}

-- Returns digits that sort the highest priority first.
local function rank_of(priority)
  ranks[priority] = ranks[priority] or string.format('%010d', 2 ^ 31 - priority)
  return ranks[priority]
end

-- Returns digits that sort exactly as the times do: the float's bits, adjusted for its sign.
local function time_digits(time)
  if not time then return string.rep('0', 20) end
  local high, low = struct.unpack('>I4I4', struct.pack('>d', math.abs(time)))
  if time < 0 then return string.format('%010d%010d', 2 ^ 31 - 1 - high, 2 ^ 32 - 1 - low) end
  return string.format('%010d%010d', 2 ^ 31 + high, low)
end

local function id_in(member)
  return string.sub(member, -ID_DIGITS)
end

-- Calls `visit` with the key and the member of each of a job's entries.
local function each_entry(id, row, indexes, visit)
  local status = row.status
  visit(indexes.ids, id)
  if status == 'ready' then
    local rank = rank_of(row.priority)
    visit(row.group and indexes.grouped or indexes.sorted, rank .. id)
    if row.group then visit(indexes.turns, rank .. row.group .. '\0' .. id) end
  elseif status == 'processing' then
    if row.cancelling then visit(CANCELLING, id) end
  elseif ENDED[status] then
    visit(indexes.sorted, time_digits(row.finished_at) .. id)
  else
    if status == 'delayed' then visit(indexes.sorted, time_digits(row.available_at) .. id) end
    if row.wait_key then visit(WAITERS .. row.wait_key, rank_of(row.priority) .. id) end
  end
end

-- Returns a function that gives an index's members from `from` to `to`, one at each call.
-- It reads `size` of them at first, and more each time. `keep` may leave some of each batch out.
local function reader(key, from, to, is_reversed, size, keep)
  local command = is_reversed and 'ZREVRANGEBYLEX' or 'ZRANGEBYLEX'
  local batch, position, is_last = {}, 0, false
  return function()
    while position == #batch and not is_last do
      batch, position = redis.call(command, key, from, to, 'LIMIT', 0, size), 0
      is_last = #batch < size
      from, size = '(' .. (batch[#batch] or ''), math.min(2 * size, 1000)
      batch = keep and keep(batch) or batch
    end
    if position == #batch then return nil end
    position = position + 1
    return batch[position]
  end
end
