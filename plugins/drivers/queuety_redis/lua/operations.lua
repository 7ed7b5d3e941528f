-- The operations that write, and the script's entry point.

-- Checks a list of ids and one of tokens. Returns the ids that are claimed, the positions of the
-- others in the list, and an id and its `holds` for each claimed job that has any.
local function check_claims(ids, tokens, skip_locked)
  local claimed, stale, holds, rivals = {}, {}, {}, rivals_for(ids)
  read_rows(ids)
  for i, id in ipairs(ids) do
    local row = rows[id]
    local is_claimed = row and row.status == 'processing' and row.token == tokens[i]
    if is_claimed and rivals[id] and not skip_locked then wait_for(rivals[id]) end
    if is_claimed and not rivals[id] then
      claimed[#claimed + 1] = id
      if row.holds then holds[#holds + 1] = {id, row.holds} end
    else
      stale[#stale + 1] = i
    end
  end
  return claimed, stale, holds
end

-- Outside a transaction.

function operations.now() end

function operations.announce(queues)
  for _, queue in ipairs(queues) do news[queue] = true end
end

-- Answers with an id for each job, which is negated if it is that of the holder of the job's key.
function operations.insert(write, count, unique_keys)
  local keys, holders = {}, {}
  for _, key in pairs(unique_keys) do keys[#keys + 1] = key end
  require_unlocked(prefixed(UNIQUE_LOCK, keys))
  for i, holder in ipairs(look_up('HMGET', UNIQUE, keys)) do holders[keys[i]] = tonumber(holder) end
  local answers, first = {}, operations.last_id() + 1
  local id = first
  for i = 1, count do
    local key = unique_keys[i]
    local holder = key and holders[key]
    answers[i], write.ids[i] = holder and -holder or id, not holder and string.format('%016d', id)
    if key then holders[key] = holder or id end
    if not holder then id = id + 1 end
  end
  if id > first then redis.call('HINCRBY', STATE, 'last_id', id - first) end
  writers.insert(write)
  store_jobs()
  return answers
end

function operations.amend(write, tokens, skip_locked)
  local _, stale, holds = check_claims(write.ids, tokens, skip_locked)
  for _, position in ipairs(stale) do write.ids[position] = false end
  writers.update(write)
  store_jobs()
  return {stale, holds}
end

function operations.write_cells_if_claimed(id, token, cells)
  local is_claimed = #check_claims({id}, {token}) == 1
  if is_claimed then operations.write_cells(cells) end
  return is_claimed
end

-- In a transaction.

function operations.lock_jobs(ids)
  lock(ids)
end

function operations.lock_cells(keys)
  lock(prefixed(CELL_LOCK, keys))
end

function operations.lock_claims(ids, tokens, skip_locked, cell_keys)
  local claimed, stale, holds = check_claims(ids, tokens, skip_locked)
  local cells = operations.read_cells(cell_keys, true)
  take_locks(claimed)
  return {stale, holds, cells}
end

-- Locks unique keys, and returns their holders and the first of `count` new ids.
function operations.reserve(count, unique_keys)
  lock(prefixed(UNIQUE_LOCK, unique_keys))
  local first = redis.call('HINCRBY', STATE, 'last_id', count) - count + 1
  return {look_up('HMGET', UNIQUE, unique_keys), first}
end

function operations.commit(writes, cells)
  for _, write in ipairs(writes) do writers[write.kind](write) end
  store_jobs()
  store_cells(cells)
  if own then end_transaction(own_id) end
end

function operations.roll_back(id)
  end_transaction(id)
end

-- The database as a whole.

function operations.last_id()
  return tonumber(redis.call('HGET', STATE, 'last_id') or 0)
end

function operations.begin_copy()
  redis.call('HSET', STATE, 'is_unfinished_copy', 1)
end

function operations.skip_ids(id)
  if tonumber(id) > operations.last_id() then redis.call('HSET', STATE, 'last_id', id) end
end

function operations.mark_moved(to)
  redis.call('HDEL', STATE, 'moved_to')
  if to then redis.call('HSET', STATE, 'moved_to', to) end
end

function operations.finish_copy(id)
  operations.skip_ids(id)
  redis.call('HDEL', STATE, 'is_unfinished_copy')
end

local function run()
  if not version then refuse_cluster() end
  if not version or version == VERSION then check_losses() end
  check_version()
  if own_id then resume_transaction() end
  return operations[request.operation](unpack(arguments, 1, request.argument_count))
end

local has_run, value, packed_rows = pcall(run)
if not (has_run or refusal) then
  return redis.error_reply(type(value) == 'table' and value.err or tostring(value))
end
if own then
  own.calls = own.calls + (has_run and 1 or 0)
  save_own_record()
end
-- A user who may not publish has still stored the change, and workers find it when they poll.
if next(news) then redis.pcall('PUBLISH', request.channel, cjson.encode(news)) end

-- Rows are packed already, so they follow the rest of the reply as a MessagePack array.
packed_rows = has_run and packed_rows or {}
reply[1] = cmsgpack.pack(refusal or false, now, has_run and value or false)
  .. cmsgpack.pack(created, operations.last_id())
  .. struct.pack('>BI4', 0xdd, #packed_rows)
  .. table.concat(packed_rows)
return reply
