# Add this to argocd-cm. Without it, Argo CD reports every Footfall object as healthy.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
data:
  # A wildcard works only under this key.
  resource.customizations: |
    "footfall.dev/*":
      health.lua: |
        local status = obj.status or {}
        local conditions = {}
        for _, condition in ipairs(status.conditions or {}) do
          conditions[condition.type] = condition
        end
        local function is(name, value)
          return conditions[name] ~= nil and conditions[name].status == value
        end

        if status.observedGeneration ~= obj.metadata.generation or conditions.Ready == nil then
          return {status = "Progressing", message = "waiting for the operator to see this generation"}
        elseif is("Stalled", "True") then
          return {status = "Degraded", message = conditions.Stalled.message}
        elseif is("Suspended", "True") then
          return {status = "Suspended", message = conditions.Suspended.message}
        elseif not is("Ready", "True") then
          return {status = "Progressing", message = conditions.Ready.message}
        elseif is("Fresh", "False") then
          -- The last good build is in service, and no sync would mend this.
          return {status = "Healthy", message = conditions.Ready.message .. "; not fresh: " .. conditions.Fresh.message}
        end
        return {status = "Healthy", message = conditions.Ready.message}
