# Try it on the shop's history: footfall rule backtest -n shop abandoned-cart
apiVersion: footfall.dev/v1alpha1
kind: CEPRule
metadata:
  name: abandoned-cart
spec:
  steps:
    - {name: cart, event: Product Added}
    - name: order
      follows: NotFollowedBy
      event: Order Line
      where: properties.sku == cart.properties.sku
  within: 1h
  audience: tag('tier') != 'high'
  cap: {times: 1, per: 1d}
  payload: {sku: cart.properties.sku}
  outputs:
    - destination: crm
    - event: Cart Abandoned
---
# A dry run records each message without delivering it. List them with: footfall deliveries list -n shop crm
apiVersion: footfall.dev/v1alpha1
kind: Destination
metadata:
  name: crm
spec:
  webhook:
    url: https://crm.example/hooks/footfall
  honorOptOut: true
  dryRun: true
