-- Cells. Redis's own expiry is not used, since the kernel must see a cell after it has expired.

local CELLS = PREFIX .. 'cells' -- A hash of their values.
local CELL_KEYS = PREFIX .. 'cell-keys' -- A sorted set, in the order of the keys.
local EXPIRIES = PREFIX .. 'cell-expiries' -- A sorted set, by time.

-- Returns the key, value and expiry of each of the cells that exist.
local function cells_of(keys)
  local cells, expiries = {}, look_up('ZMSCORE', EXPIRIES, keys)
  for i, value in ipairs(look_up('HMGET', CELLS, keys)) do
    if value then cells[#cells + 1] = {keys[i], value, expiries[i]} end
  end
  return cells
end

local function lock_cells(cells)
  local names = {}
  for i, cell in ipairs(cells) do names[i] = CELL_LOCK .. cell[1] end
  lock(names)
end

local function starts_with(text, prefix)
  return string.sub(text, 1, #prefix) == prefix
end

-- No key may come twice.
local function store_cells(cells)
  local values, keys, expiries, removed, lasting = {}, {}, {}, {}, {}
  for _, cell in ipairs(cells) do
    local key, value, expiry = cell[1], cell[2], cell[3]
    if value then
      values[#values + 1], values[#values + 2] = key, value
      keys[#keys + 1], keys[#keys + 2] = '0', key
    else
      removed[#removed + 1] = key
      if starts_with(key, request.paused) then news[key:sub(#request.paused + 1)] = true end
    end
    if value and expiry then
      expiries[#expiries + 1], expiries[#expiries + 2] = expiry, key
    else
      lasting[#lasting + 1] = key
    end
  end
  call_in_parts('HSET', CELLS, values)
  call_in_parts('ZADD', CELL_KEYS, keys)
  call_in_parts('ZADD', EXPIRIES, expiries)
  call_in_parts('HDEL', CELLS, removed)
  call_in_parts('ZREM', CELL_KEYS, removed)
  call_in_parts('ZREM', EXPIRIES, lasting)
end

function operations.read_cells(keys, is_locking)
  if is_locking then lock(prefixed(CELL_LOCK, keys)) end
  return cells_of(keys)
end

function operations.scan_cells(prefix, first, limit)
  -- No text in UTF-8 has the byte 255.
  local last = '(' .. prefix .. '\255'
  return cells_of(redis.call('ZRANGEBYLEX', CELL_KEYS, '[' .. first, last, 'LIMIT', 0, limit))
end

function operations.expired_cells(by, offset, limit)
  return cells_of(redis.call('ZRANGEBYSCORE', EXPIRIES, '-inf', by, 'LIMIT', offset, limit))
end

function operations.write_cells(cells)
  lock_cells(cells)
  store_cells(cells)
end
