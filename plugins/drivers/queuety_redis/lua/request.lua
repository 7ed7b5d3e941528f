-- The request, and what every other file needs. `server.py` joins these files into one script.
--
-- Redis does not roll back a script that stops halfway. So an operation first reads and checks,
-- and may refuse. Changes to jobs wait in memory until `store_jobs`, which can no longer refuse.

local request, arguments = unpack(cmsgpack.unpack(ARGV[1]))

local STATE = KEYS[1] -- A hash: the version, the last id, and the marks of a copy.
local PREFIX = string.match(STATE, '^.*:')

local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

local operations = {}
local refusal -- Why the operation stopped, if it did.
local news = {} -- The queues in which workers may have something new to do. '' stands for any.

local function refuse(reason)
  refusal = reason
  error(reason)
end

-- Lua can pass a function only a few thousand arguments. This is even, to keep pairs together.
local MOST_ARGUMENTS = 2000

local function call_in_parts(command, key, items)
  for first = 1, #items, MOST_ARGUMENTS do
    redis.call(command, key, unpack(items, first, math.min(first + MOST_ARGUMENTS - 1, #items)))
  end
end

-- Returns the reply for each item, with `false` for one that is absent.
local function look_up(command, key, items)
  if #items <= MOST_ARGUMENTS then
    return #items > 0 and redis.call(command, key, unpack(items)) or {}
  end
  local found = {}
  for first = 1, #items, MOST_ARGUMENTS do
    local last = math.min(first + MOST_ARGUMENTS - 1, #items)
    for offset, value in ipairs(redis.call(command, key, unpack(items, first, last))) do
      found[first + offset - 1] = value
    end
  end
  return found
end

local function prefixed(prefix, texts)
  local names = {}
  for i, text in ipairs(texts) do names[i] = prefix .. text end
  return names
end

-- Lua hashes every byte of each string that it makes, so packing a text costs as much again.
-- A long payload or result therefore travels beside the request or the reply, which has its number.
local LONG = 500
local reply = {''}

local function body_from(sent)
  return type(sent) == 'number' and ARGV[sent + 1] or sent
end

local function bodies_to_send(key, ids)
  local bodies = look_up('HMGET', key, ids)
  for i, body in ipairs(bodies) do
    if body and #body >= LONG then bodies[i], reply[#reply + 1] = #reply, body end
  end
  return bodies
end
