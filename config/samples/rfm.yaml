# An RFM model: each buyer is scored from 1 to 5 for the recency, frequency and monetary value of orders.
# The tags orders and spend are in tags.yaml.
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata:
  name: days-since-order
spec:
  path: [Business, Orders, DaysSince]
  aggregate:
    event: Order Line
    function: DaysSinceLast
    last: 365d
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata:
  name: recency
spec:
  path: [Business, RFM, Recency]
  quantiles: {of: "tag('days-since-order')", buckets: 5, order: Descending}
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata:
  name: frequency
spec:
  path: [Business, RFM, Frequency]
  quantiles: {of: "tag('orders')", buckets: 5}
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata:
  name: monetary
spec:
  path: [Business, RFM, Monetary]
  quantiles: {of: "tag('spend')", buckets: 5}
---
apiVersion: footfall.dev/v1alpha1
kind: Segment
metadata:
  name: champions
spec:
  match: tag('recency') >= 4 && tag('frequency') >= 4 && tag('monetary') >= 4
---
apiVersion: footfall.dev/v1alpha1
kind: Segment
metadata:
  name: promising
spec:
  match: tag('recency') >= 4 && tag('frequency') <= 2
---
apiVersion: footfall.dev/v1alpha1
kind: Segment
metadata:
  name: at-risk
spec:
  match: tag('recency') <= 2 && tag('frequency') + tag('monetary') >= 7
