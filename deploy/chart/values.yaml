# The name of everything that the chart makes, but for the policies. One guard serves a whole cluster.
name: unmoor-guard

image:
  # No image is published. Build the Dockerfile, push it, and name it here.
  repository: unmoor
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2
# How old a deletion must be to count as stuck.
stuckAfter: 5m
# Put an Event with the diagnosis on each stuck object.
events: true
# Let that Event quote the controller's log, to whoever can read the Events of the object's namespace.
eventsQuoteLogs: false
logLevel: info
# The content of a rules file, which extends the catalogue of finalizers and references.
rules: {}
# Never refused or warned, in addition to the namespace controller, the garbage collector and the endpoint controllers.
exemptUsers: []

rbac:
  # Let the guard list and watch Secrets. It asks for their metadata alone, but RBAC cannot hold it to that.
  secrets: false
  # The guard may list and watch the API groups that Helm finds at an install or upgrade, and raises an alert when
  # another appears. These are granted too: groups that are yet to come, or that `helm template` cannot see.
  extraApiGroups: []
  # These are not granted, and raise no alert.
  ignoredApiGroups: []
  # A fixed list in place of what Helm finds; no other group raises an alert. "*" is every group, and Secrets too.
  apiGroups: []
  # Read the logs of a controller whose finalizer is stuck.
  logs: true

policies:
  enabled: true

webhook:
  enabled: true
  # warn or deny
  mode: warn
  # The firewall of a private GKE cluster lets the control plane reach Pods on 443 and 10250 alone. On EKS Fargate the
  # kubelet has this port, so choose another there.
  port: 10250
  # What each delete waits while the guard hangs. With less, a busy node lets an operator's namespace go unchecked.
  # Raise it if `unchecked` is counted in a very large cluster.
  timeoutSeconds: 2
  # Where the API server finds the webhook, if not through the chart's Service. It must end in /validate.
  url: ""
  # The webhook answers only a caller with this in its path: 32 or more small letters and digits. Default: a random
  # one, which an upgrade keeps. `helm template` makes a new one each time, which works too.
  token: ""
  # These three narrow what the webhook is sent. What it is not sent, it does not check.
  rules:
    - { apiGroups: ["*"], resources: ["*"] }
  namespaceSelector: {}
  matchConditions: []
  certManager:
    # Otherwise the guard issues and rotates its own certificate.
    enabled: false
    # Default: an authority that the chart has cert-manager make.
    issuerRef: {}

metrics:
  port: 8080
  # Count findings by namespace too, for this many namespaces at most. The rest are summed as `_other`.
  namespaces: 0
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor:
    enabled: false
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap, labelled for Grafana's sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

# A CronJob that prints `unmoor scan` to its log, and may read what the guard may. A Job fails when something is found.
scan:
  enabled: false
  schedule: "17 6 * * *"
  extraArgs: []

resources:
  requests:
    cpu: 50m
    memory: 300Mi
  limits:
    memory: 1Gi

# For `unmoor guard run`.
extraArgs: []
extraEnv: []

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# Default: spread over Nodes where that is possible.
topologySpreadConstraints: []
