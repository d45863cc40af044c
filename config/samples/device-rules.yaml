# A rule that runs in the browser. The shop's page registers the handler, which shows a coupon.
apiVersion: footfall.dev/v1alpha1
kind: CEPRule
metadata:
  name: left-item-page
spec:
  runOn: Device
  sources: [web]
  dsl: |
    EVENT: e1->e2
    WHERE e1.extra_info.actionType = 'pv' AND e1.extra_info.scene = 'item_detail'
    AND e2.extra_info.actionType = 'leave' AND e2.extra_info.scene = 'item_detail'
  within: 30m
  cap: {times: 1, per: 10m}
  outputs:
    - handler: show-coupon
