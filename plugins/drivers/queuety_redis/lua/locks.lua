-- Transactions and their locks.
--
-- Redis cannot keep a transaction open, so a client takes locks here, keeps its writes, and sends
-- them with its commit. A client may die or freeze meanwhile. Whoever needs a lock of one that has
-- been silent for its lease ends that transaction, whose commit is then refused.

local TRANSACTIONS = PREFIX .. 'transactions' -- A hash of each open transaction's record.
local LOCKS = PREFIX .. 'locks' -- A hash from a lock's name to its transaction.
local HELD = PREFIX .. 'held:' -- With a transaction's id, a list of batches of its locks' names.
local EXCLUSIVE = PREFIX .. 'exclusive' -- A hash: who runs alone, and when one last asked to.

-- A job's lock is named by its id. These start the names of the other locks.
local CELL_LOCK, UNIQUE_LOCK = 'c', 'u'

local ABANDONED_SECONDS = 600
local EXCLUSIVE_TURN_SECONDS = 0.05

local own_id = request.transaction
local own -- The record of the caller's transaction, while that is open.

-- No transaction outlives the server, so locks stay out of its log and cost no fsync.
local function unlogged(write, ...)
  redis.set_repl(redis.REPL_NONE)
  write(...)
  redis.set_repl(redis.REPL_ALL)
end

local function record_of(id)
  local packed = redis.call('HGET', TRANSACTIONS, id)
  return packed and cmsgpack.unpack(packed)
end

local function end_transaction(id)
  unlogged(function()
    redis.call('HDEL', TRANSACTIONS, id)
    if redis.call('EXISTS', TRANSACTIONS) == 0 then
      redis.call('UNLINK', LOCKS)
    else
      for _, names in ipairs(redis.call('LRANGE', HELD .. id, 0, -1)) do
        call_in_parts('HDEL', LOCKS, cmsgpack.unpack(names))
      end
    end
    redis.call('DEL', HELD .. id)
    if redis.call('HGET', EXCLUSIVE, 'holder') == id then redis.call('DEL', EXCLUSIVE) end
  end)
  if id == own_id then own = nil end
end

local alive = {}

-- Returns whether a transaction is still open, after ending it if it has been silent for too long.
local function is_alive(id, grace)
  if alive[id] == nil then
    local record = record_of(id)
    alive[id] = record and math.abs(now - record.seen_at) <= record.lease + (grace or 0)
    if not alive[id] then
      -- This alone is logged. Otherwise a restart could revive the transaction from a snapshot.
      redis.call('HDEL', TRANSACTIONS, id)
      end_transaction(id)
    end
  end
  return alive[id]
end

local function save_own_record()
  own.seen_at = now
  unlogged(redis.call, 'HSET', TRANSACTIONS, own_id, cmsgpack.pack(own))
end

local function begin_transaction()
  local holder, asked_at = unpack(redis.call('HMGET', EXCLUSIVE, 'holder', 'asked_at'))
  if holder and is_alive(holder) then refuse('locked') end
  if request.is_exclusive then
    for _, other in ipairs(redis.call('HKEYS', TRANSACTIONS)) do
      if is_alive(other) then
        -- On a busy server some transaction is always open, unless new ones hold back.
        if request.insists then unlogged(redis.call, 'HSET', EXCLUSIVE, 'asked_at', now) end
        refuse('locked')
      end
    end
    unlogged(redis.call, 'HSET', EXCLUSIVE, 'holder', own_id)
  elseif asked_at and math.abs(now - asked_at) < EXCLUSIVE_TURN_SECONDS then
    refuse('locked')
  end
  -- Nobody may ever need a dead client's locks, so each new transaction checks on one other.
  local other = redis.call('HRANDFIELD', TRANSACTIONS)
  if other and is_alive(other, ABANDONED_SECONDS) then alive[other] = nil end
  own = {calls = 0, lease = request.lease}
  save_own_record()
end

-- A restart may bring back an older record from a snapshot, without the later locks. So the record
-- must also have counted as many calls as the client has.
local function resume_transaction()
  local record = record_of(own_id)
  if not record and request.calls == 0 then return begin_transaction() end
  if not record or record.calls ~= request.calls then refuse('lost') end
  own, record.waits_for = record, nil
end

-- Has the client ask again later, unless the holder is itself waiting for the client.
local function wait_for(holder)
  if own then
    own.waits_for = holder
    local seen = {}
    while holder and not seen[holder] do
      if holder == own_id then
        end_transaction(own_id)
        refuse('deadlock')
      end
      seen[holder] = true
      holder = (record_of(holder) or {}).waits_for
    end
  end
  refuse('locked')
end

-- Returns a table from each name that another transaction has locked to that transaction.
local function rivals_for(names)
  local rivals = {}
  if #names > 0 and redis.call('EXISTS', LOCKS) == 1 then
    for i, holder in ipairs(look_up('HMGET', LOCKS, names)) do
      if holder and holder ~= own_id and is_alive(holder) then rivals[names[i]] = holder end
    end
  end
  return rivals
end

local function require_unlocked(names)
  local _, holder = next(rivals_for(names))
  if holder then wait_for(holder) end
end

-- Takes locks that no rival has. A call outside a transaction is atomic, and needs none.
local function take_locks(names)
  if not own or #names == 0 then return end
  local fields = {}
  for i, name in ipairs(names) do fields[2 * i - 1], fields[2 * i] = name, own_id end
  unlogged(call_in_parts, 'HSET', LOCKS, fields)
  unlogged(redis.call, 'RPUSH', HELD .. own_id, cmsgpack.pack(names))
end

local function lock(names)
  require_unlocked(names)
  take_locks(names)
end
