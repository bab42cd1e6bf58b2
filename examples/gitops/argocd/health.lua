-- Argo CD's health check for Job, Schedule, OnDemandRun and Pool. It uses only Lua's base library, as Argo CD requires.
local status = obj.status or {}
if status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for the hopsjobs operator" }
end

local holds, message = {}, ""
for _, condition in ipairs(status.conditions or {}) do
  holds[condition.type] = condition.status == "True"
  if condition.type == "Ready" then
    message = condition.message or condition.reason
  end
end

local health = "Progressing"
if holds.Stalled or holds.Failed then
  health = "Degraded"
elseif holds.Suspended or (obj.kind == "Schedule" and obj.spec.suspend) then
  health = "Suspended"
elseif holds.Ready then
  health = "Healthy"
end
return { status = health, message = message }
