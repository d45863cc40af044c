# For a summary of each result: kubectl get insights -n shop. For a full result: footfall query -n shop checkout
apiVersion: footfall.dev/v1alpha1
kind: Insight
metadata:
  name: checkout
spec:
  range: {last: 30d}
  funnel:
    steps:
      - event: Product Viewed
      - event: Product Added
      - event: Order Line
    within: 1d
    holdConstant: properties.sku
    breakdown: properties.category
---
apiVersion: footfall.dev/v1alpha1
kind: Insight
metadata:
  name: repeat-buyers
spec:
  range: {last: 84d}
  retention:
    start: {event: Order Line}
    interval: Week
---
apiVersion: footfall.dev/v1alpha1
kind: Insight
metadata:
  name: daily-people
spec:
  range: {last: 30d}
  trend:
    measure: People
    breakdown: tag('tier')
---
apiVersion: footfall.dev/v1alpha1
kind: Insight
metadata:
  name: after-a-view
spec:
  range: {last: 30d}
  paths:
    after: {event: Product Viewed}
    within: 1d
