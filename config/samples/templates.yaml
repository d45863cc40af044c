# An administrator writes the SQL once. Anyone who may create tags can then use it.
apiVersion: footfall.dev/v1alpha1
kind: TagTemplate
metadata:
  name: time-of-day
spec:
  parameters:
    - {name: days, type: Integer, default: "30"}
  sql: |
    SELECT person, if(2 * countIf(toHour(timestamp) BETWEEN 12 AND 19) >= count(), '12-20', 'other') AS value
    FROM person_events
    WHERE type = 'track' AND toDate(timestamp) >= {asOf:Date} - {days:Int64}
    GROUP BY person
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata:
  name: active-time
spec:
  path: [Business, B2C, ActiveTime]
  template:
    name: time-of-day
    parameters: {days: "90"}
