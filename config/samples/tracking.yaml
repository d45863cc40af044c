apiVersion: footfall.dev/v1alpha1
kind: TrackingConfig
metadata:
  name: web
spec:
  writeKey: shop-web
  autocapture: {pageViews: true, clicks: true}
  pages:
    - {name: item_detail, path: /item/*}
    - {name: lottery, path: /promo/lottery, countVisit: true}
  collect:
    - {actions: [Leave], pages: [item_detail]}
  indexes:
    - name: ipv
      action: Navigate
      where: navigation.to.startsWith('/item/')
    - name: gold_copper
      page: lottery
      action: Request
      where: request.path == '/api/lottery/draw' && response.data.status == 5
      value: Once
---
# This names the captured clicks on the cart button, with no tracking code. A click does not say which product it is
# for, so the shop also tracks Product Added, with a sku.
apiVersion: footfall.dev/v1alpha1
kind: EventDefinition
metadata:
  name: add-to-cart-button
spec:
  event: Add To Cart Clicked
  web: {path: /item/*, xpath: /html/body/main/div/button, value: Add to cart}
