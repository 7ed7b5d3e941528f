-- Changes to jobs. They are gathered, so that a batch costs a few commands in all.
--
-- A row is a MessagePack map of the columns that are neither null nor false, and also the `size`
-- of the job's payload. A token is text, since Lua's numbers have only 53 bits.

local ROWS = PREFIX .. 'rows' -- Hashes, by id.
local PAYLOADS = PREFIX .. 'payloads'
local RESULTS = PREFIX .. 'results'
local UNIQUE = PREFIX .. 'unique' -- A hash from a unique key to the live job that holds it.
local HISTORY = PREFIX .. 'history:' -- With an id, a list of the job's attempts.

local rows = {} -- By id, each job that was read, as it is now; `false` if there is no such job.
local changed_ids, is_changed = {}, {}
local is_unindexed = {} -- The jobs whose old entries are to go, and that need new ones.
local removals, additions, tally_changes, used_indexes = {}, {}, {}, {}
local freed_keys, new_results, new_attempts, cleared_histories = {}, {}, {}, {}

local function read_rows(ids)
  local unread = {}
  for _, id in ipairs(ids) do
    if id and rows[id] == nil then unread[#unread + 1] = id end
  end
  for i, packed in ipairs(look_up('HMGET', ROWS, unread)) do
    rows[unread[i]] = packed and cmsgpack.unpack(packed)
  end
end

local function remove_entry(key, member)
  local members = removals[key]
  if members then members[#members + 1] = member else removals[key] = {member} end
end

local function add_entry(key, member)
  local entries = additions[key]
  if entries then
    local count = #entries
    entries[count + 1], entries[count + 2] = '0', member
  else
    additions[key] = {'0', member}
  end
end

local function change_entries(id, row, visit, difference)
  local indexes = indexes_of(row.status, row.queue)
  each_entry(id, row, indexes, visit)
  used_indexes[indexes] = used_indexes[indexes] or difference > 0
  local value = row[TALLIED[row.status]]
  if value then
    local sizes = tally_changes[indexes.tally] or {}
    tally_changes[indexes.tally] = sizes
    sizes[value] = (sizes[value] or 0) + difference
  end
end

-- Call this before changing a row, and say whether an indexed column will change.
local function will_change(id, row, is_moved)
  if not is_changed[id] then
    is_changed[id], changed_ids[#changed_ids + 1] = true, id
  end
  if is_moved and not is_unindexed[id] then
    is_unindexed[id] = true
    if row then
      change_entries(id, row, remove_entry, -1)
      if row.unique_key and not ENDED[row.status] then freed_keys[row.unique_key] = true end
    end
  end
end

-- Each of these takes a `Write` from `writes.py`, and passes over any id that is `false`.
local writers = {}

local function fill(row, write, position)
  for column, value in pairs(write.shared) do row[column] = value end
  for column, values in pairs(write.varied) do row[column] = values[position] or nil end
  return row
end

function writers.insert(write)
  local created_at = write.created_at or now
  for i, id in ipairs(write.ids) do
    if id then
      local row = fill({}, write, i)
      if not row.created_at then
        row.created_at, row.available_at = created_at, row.at or created_at + row.delay
        row.at, row.delay = nil, nil
      end
      if row.result then new_results[id], row.result = row.result, nil end
      will_change(id, nil, true)
      rows[id] = row
    end
  end
end

function writers.update(write)
  local cleared, is_moved = {}, false
  for _, column in ipairs(write.cleared) do cleared[column] = true end
  local function writes(column)
    return write.shared[column] or write.varied[column] or cleared[column]
  end
  for column in pairs(INDEXED) do is_moved = is_moved or writes(column) end
  local writes_result = writes('result')
  read_rows(write.ids)
  for i, id in ipairs(write.ids) do
    local row = rows[id]
    if row then
      will_change(id, row, is_moved)
      for _, column in ipairs(write.cleared) do
        -- Even to assign nil would make room for the key.
        if row[column] then row[column] = nil end
      end
      fill(row, write, i)
      if writes_result then new_results[id], row.result = row.result or false, nil end
    end
  end
end

function writers.delete(write)
  read_rows(write.ids)
  for _, id in ipairs(write.ids) do
    if rows[id] then will_change(id, rows[id], true) end
    rows[id] = false
  end
end

function writers.clear_history(write)
  for _, id in ipairs(write.ids) do cleared_histories[#cleared_histories + 1] = id end
end

function writers.add_history(write)
  for i, id in ipairs(write.ids) do
    new_attempts[#new_attempts + 1] = {id = id, text = write.texts[i]}
  end
end

-- Returns the changed jobs' unique keys and ids as the fields of a hash, or refuses a key in use.
local function checked_unique_keys()
  local fields, taken, gained = {}, {}, {}
  for _, id in ipairs(changed_ids) do
    local row = rows[id]
    local key = row and row.unique_key
    if key and is_unindexed[id] and not ENDED[row.status] then
      if taken[key] then refuse('duplicate') end
      taken[key], fields[#fields + 1], fields[#fields + 2] = true, key, id
      if not freed_keys[key] then gained[#gained + 1] = key end
    end
  end
  require_unlocked(prefixed(UNIQUE_LOCK, gained))
  for _, holder in ipairs(look_up('HMGET', UNIQUE, gained)) do
    if holder then refuse('duplicate') end
  end
  return fields
end

local function store_indexes(unique_fields)
  for key, members in pairs(removals) do call_in_parts('ZREM', key, members) end
  for key, entries in pairs(additions) do call_in_parts('ZADD', key, entries) end
  for indexes, has_grown in pairs(used_indexes) do
    if has_grown then
      redis.call('SADD', QUEUES .. indexes.status, indexes.queue)
      if indexes.status == 'ready' or indexes.status == 'delayed' then news[indexes.queue] = true end
    elseif redis.call('EXISTS', indexes.ids) == 0 then
      redis.call('SREM', QUEUES .. indexes.status, indexes.queue)
    end
  end
  for key, sizes in pairs(tally_changes) do
    for value, difference in pairs(sizes) do
      if redis.call('HINCRBY', key, value, difference) == 0 then redis.call('HDEL', key, value) end
    end
  end
  for key in pairs(freed_keys) do redis.call('HDEL', UNIQUE, key) end
  call_in_parts('HSET', UNIQUE, unique_fields)
end

-- Stores all the changes, and returns the changed jobs' ids and packed rows in turn.
local function store_jobs()
  local unique_fields = checked_unique_keys()
  local packed, payloads, results, without_result, deleted = {}, {}, {}, {}, {}
  for _, id in ipairs(changed_ids) do
    local row, result = rows[id], new_results[id]
    if row then
      if is_unindexed[id] then change_entries(id, row, add_entry, 1) end
      if row.payload then
        local payload = body_from(row.payload)
        payloads[#payloads + 1], payloads[#payloads + 2] = id, payload
        row.size, row.payload = #payload, nil
      end
      if result then results[#results + 1], results[#results + 2] = id, body_from(result) end
      packed[#packed + 1], packed[#packed + 2] = id, cmsgpack.pack(row)
    else
      deleted[#deleted + 1] = id
    end
    if not row or result == false then without_result[#without_result + 1] = id end
  end
  call_in_parts('HSET', ROWS, packed)
  call_in_parts('HSET', PAYLOADS, payloads)
  call_in_parts('HSET', RESULTS, results)
  call_in_parts('HDEL', ROWS, deleted)
  call_in_parts('HDEL', PAYLOADS, deleted)
  call_in_parts('HDEL', RESULTS, without_result)
  for _, id in ipairs(cleared_histories) do redis.call('UNLINK', HISTORY .. id) end
  for _, new in ipairs(new_attempts) do redis.call('RPUSH', HISTORY .. new.id, new.text) end
  for _, id in ipairs(deleted) do redis.call('UNLINK', HISTORY .. id) end
  store_indexes(unique_fields)
  return packed
end
