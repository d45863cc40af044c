# An experiment on the lottery page, which reports its variant with footfall.set({bucket: "B"}).
apiVersion: footfall.dev/v1alpha1
kind: Dataset
metadata:
  name: lottery
spec:
  source: web
  page: lottery
  range: {last: 30d}
  bucket: properties.bucket
  indexes: [visit, ipv, gold_copper]
  events:
    - {name: revenue, event: Order Line, of: properties.quantity * properties.price}
  tags: [gender, tier, favourite-categories]
  analysis: {control: A, goal: gold_copper}
