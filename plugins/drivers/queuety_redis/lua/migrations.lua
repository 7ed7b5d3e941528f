-- The version of the keys' layout, and the step that leads to it. Each call checks the version, so
-- a program of an earlier one is refused from the moment that it rises.

local VERSION = 2

local version, is_copy, moved_to, created, last_id =
  unpack(redis.call('HMGET', STATE,
    'version', 'is_unfinished_copy', 'moved_to', 'created', 'last_id'))
version = tonumber(version)

local function is_unfinished()
  return redis.call('HEXISTS', CELLS, request.unfinished) == 1
end

-- Tells these keys from any that are made after a flush.
local function date_keys()
  created = created or clock[1] .. '.' .. clock[2]
  redis.call('HSET', STATE, 'created', created)
end

local function refuse_cluster()
  local info = redis.pcall('INFO', 'cluster') -- The user may not be allowed to ask.
  if type(info) == 'string' and string.find(info, 'cluster_enabled:1') then refuse('cluster') end
end

local function check_version()
  if version and version > VERSION then refuse('newer') end
  if is_copy and version ~= VERSION then refuse('older copy') end
  if is_copy and not request.is_copying then refuse('unfinished copy') end
  local operation = request.operation
  if moved_to and operation ~= 'last_id' and (operation ~= 'mark_moved' or arguments[1]) then
    refuse('moved ' .. moved_to)
  end
  if operation == 'create' or operation == 'migrate_to_2' or operation == 'roll_back' then return end
  if not version then refuse('empty') end
  if version < VERSION or not request.is_upgrading and is_unfinished() then refuse('older') end
end

-- The workers' cells are read with the version, so that a new worker is not taken for an old one.
function operations.create(workers)
  if redis.call('HSETNX', STATE, 'version', VERSION) == 1 then date_keys() end
  return {
    version = version or VERSION,
    is_unfinished = is_unfinished(),
    workers = version == 1 and operations.scan_cells(workers, workers, -1),
  }
end

-- A row has only the columns that are set, so the new ones need no room, and all that is left is to
-- convert the data. The cell that asks for that comes first, in case the script stops halfway.
function operations.migrate_to_2()
  if version == 1 then
    store_cells({{request.unfinished, '{}'}})
    redis.call('HSET', STATE, 'version', 2)
    date_keys()
  end
  return {version = 2, is_unfinished = is_unfinished()}
end
