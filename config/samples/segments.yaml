apiVersion: footfall.dev/v1alpha1
kind: Segment
metadata:
  name: lapsed-spenders
spec:
  match: tag('tier') in ['high', 'mid'] && !did('Order Line', '30d')
---
apiVersion: footfall.dev/v1alpha1
kind: Segment
metadata:
  name: phone-shoppers
spec:
  match: did('Product Viewed', '7d', properties.category == 'phones') && !did('Order Line', '7d')
  refresh: Live
  onEnter:
    - destination: crm
      payload: {tier: "tag('tier')"}
      cap: {times: 1, per: 30d}
---
apiVersion: footfall.dev/v1alpha1
kind: Segment
metadata:
  name: win-back
spec:
  match: segment('lapsed-spenders') && (tag('orders') >= 3 || did('Product Added', '14d'))
---
apiVersion: footfall.dev/v1alpha1
kind: Segment
metadata:
  name: browsing-men
spec:
  match: tag('gender') == 'male' && count('Product Viewed', '30d') >= 5
---
apiVersion: footfall.dev/v1alpha1
kind: Segment
metadata:
  name: audio-testers
spec:
  match: tag('beta-testers') && 'audio' in tag('favourite-categories')
