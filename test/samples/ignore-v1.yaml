apiVersion: unmoor/v1
kind: Ignore
findings:
  - kind: Tree.orchard.test
    namespace: shop
    name: oak-*
    finalizer: orchard.test/*
    reason: Kept until its roots have been dug out by hand.
    until: 2027-03-31
  - cause: orphan
    context: staging
    reason: Staging is rebuilt every week.
