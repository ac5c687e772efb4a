-- Runs a list of commands, all or none, if nothing that the caller read has changed.
-- ARGV: the number of checks; a key, a field and a SHA-1 ('' for absent) for each; then each command after its length.
local meta, log, ids, numbers, melodies, memberships, priorities = unpack(KEYS)

local at = 2
for _ = 1, tonumber(ARGV[1]) do
  local value = redis.call('HGET', ARGV[at], ARGV[at + 1])
  if (value and redis.sha1hex(value) or '') ~= ARGV[at + 2] then
    return 0
  end
  at = at + 3
end

-- Lua does not roll back. A full Redis refuses a script only at its first write, and only if that write takes
-- memory; so this one comes before any deletion.
redis.call('HINCRBY', meta, 'commits', 1)

local own = {}

function own.REGISTER(id, melody, clusters, change, rank)
  local number = redis.call('HINCRBY', meta, 'last_number', 1)
  redis.call('HSET', ids, number, id)
  redis.call('HSET', numbers, id, number)
  redis.call('HSET', melodies, number, melody)
  redis.call('HSET', memberships, number, clusters)
  if rank ~= '' then
    redis.call('HSET', priorities, number, rank)
  end
  redis.call('XADD', log, '*', 'number', number, 'change', change)
end

function own.HDELIF(key, field, prefix)
  local value = redis.call('HGET', key, field)
  if value and string.sub(value, 1, #prefix) == prefix then
    redis.call('HDEL', key, field)
  end
end

while at <= #ARGV do
  local name, last = ARGV[at + 1], at + tonumber(ARGV[at])
  if own[name] then
    own[name](unpack(ARGV, at + 2, last))
  else
    redis.call(unpack(ARGV, at + 1, last))
  end
  at = last + 1
end
return 1
