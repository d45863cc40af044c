apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata:
  name: spend
spec:
  path: [Business, Orders, Spend]
  aggregate:
    event: Order Line
    function: Sum
    of: properties.quantity * properties.price
    last: 365d
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata:
  name: orders
spec:
  path: [Business, Orders, Count]
  aggregate:
    event: Order Line
    function: CountDistinct
    of: properties.order
    last: 365d
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata:
  name: tier
spec:
  path: [Business, Orders, Tier]
  groups:
    - {value: high, when: "tag('spend') >= 2000"}
    - {value: mid, when: "tag('spend') >= 500"}
    - {value: low, when: "tag('spend') > 0"}
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata:
  name: gender
spec:
  path: [Generic, Basics, Gender]
  trait: gender
---
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata:
  name: favourite-categories
spec:
  path: [Business, Browsing, Favourites]
  aggregate:
    event: Product Viewed
    function: MostFrequent
    of: properties.category
    top: 2
    last: 90d
---
# The values come from `footfall upload beta-testers ids.csv`, so that no ids are stored in Git.
apiVersion: footfall.dev/v1alpha1
kind: TagDefinition
metadata:
  name: beta-testers
spec:
  path: [Business, Programmes, Beta]
  upload: {}
