# The objects that the released version creates. This file must stay valid for every release in the upgrade test.
# WEBHOOK_URL is replaced by the address of the test's receiver.
apiVersion: footfall.dev/v1alpha1
kind: TrackingConfig
metadata: {name: web}
spec:
  writeKey: web
  pages: [{name: lottery, path: /lottery, countVisit: true}]
  indexes: [{name: won, action: Click, value: Once}]
---
apiVersion: footfall.dev/v1alpha1
kind: TrackingConfig
metadata: {name: load}
spec: {writeKey: load}
---
apiVersion: footfall.dev/v1alpha1
kind: Destination
metadata: {name: crm}
spec:
  webhook: {url: WEBHOOK_URL}
---
apiVersion: footfall.dev/v1alpha1
kind: Destination
metadata: {name: suspended}
spec:
  webhook: {url: WEBHOOK_URL}
  suspend: true
---
apiVersion: footfall.dev/v1alpha1
kind: Destination
metadata: {name: halted}
spec:
  webhook: {url: WEBHOOK_URL}
  haltAbove: 1
---
apiVersion: footfall.dev/v1alpha1
kind: Destination
metadata: {name: load}
spec:
  webhook: {url: WEBHOOK_URL}
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata: {name: plan}
spec: {trait: plan}
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata: {name: spend}
spec:
  aggregate: {event: Paid, function: Sum, of: properties.total}
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata: {name: recent-orders}
spec:
  refresh: Live
  aggregate: {event: Paid, function: Count, last: 7d}
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata: {name: tier}
spec:
  groups:
    - {value: high, when: "tag('spend') >= 25"}
    - {value: low, when: "tag('spend') > 0"}
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata: {name: spend-score}
spec:
  quantiles: {of: "tag('spend')", buckets: 2}
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata: {name: beta}
spec:
  upload: {}
---
apiVersion: footfall.dev/v1alpha1
kind: TagTemplate
metadata: {name: event-count}
spec:
  parameters: [{name: event, type: String}]
  sql: SELECT person, count() AS value FROM person_events WHERE event = {event:String} GROUP BY person
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata: {name: views}
spec:
  template: {name: event-count, parameters: {event: Viewed}}
---
apiVersion: footfall.dev/v1alpha1
kind: Segment
metadata: {name: high-tier}
spec:
  match: tag('tier') == 'high'
  onEnter: [{destination: crm}]
---
apiVersion: footfall.dev/v1alpha1
kind: Segment
metadata: {name: buyers}
spec:
  match: did('Paid', '7d')
  refresh: Live
  onEnter:
    - {destination: crm, payload: {plan: traits.plan}}
    - {destination: suspended}
    - {destination: halted}
---
apiVersion: footfall.dev/v1alpha1
kind: CEPRule
metadata: {name: first-view}
spec:
  steps: [{name: view, event: Viewed}]
  within: 1h
  cap: {times: 1, per: 1d}
  outputs: [{destination: crm}]
---
apiVersion: footfall.dev/v1alpha1
kind: CEPRule
metadata: {name: checkout}
spec:
  steps: [{name: cart, event: Added}, {name: order, event: Paid}]
  within: 1h
  outputs: [{destination: crm}]
---
apiVersion: footfall.dev/v1alpha1
kind: CEPRule
metadata: {name: load}
spec:
  sources: [load]
  steps: [{name: load, event: Load}]
  within: 1h
  outputs: [{destination: load}]
---
apiVersion: footfall.dev/v1alpha1
kind: Insight
metadata: {name: conversion}
spec:
  range: {last: 7d}
  funnel:
    steps: [{event: Viewed}, {event: Paid}]
    within: 1d
---
apiVersion: footfall.dev/v1alpha1
kind: Dataset
metadata: {name: lottery}
spec:
  source: web
  page: lottery
  range: {last: 7d}
  bucket: properties.bucket
  indexes: [won]
  tags: [plan]
