# The image of the operator and the dashboard. None is published: build one from the Dockerfile and push it.
image:
  # The image's name, with its registry.
  repository: hopsjobs
  # The image's tag. Empty means the chart's appVersion.
  tag: ""
  # When the kubelet pulls the image: Always, IfNotPresent or Never.
  pullPolicy: IfNotPresent
# Secrets for pulling that image, such as [{name: registry}]. Tasks do not get them.
imagePullSecrets: []

# The namespaces to serve; empty means all. With plain names the operator gets a Role in each, and each must exist.
# With any glob ("team-*") it gets a ClusterRole, and leaves the namespaces that do not match alone.
namespaces: []

# More tiers for Jobs to name, as `{NAME: {requests, limits, next}}`. One named Low, Medium or High replaces the
# built-in tier.
tiers: {}
# A pod template, `{metadata, spec}`, from which every task's pod starts. Its container `main` merges with the task's.
podDefaults: {}
# The group through which pods write to workspaces: a number, `none` or `auto`. `auto` means 65532, or `none` on
# OpenShift.
workspaceGroup: auto
# The image for Python work that sets no `image`. It also runs the helper init containers of tasks.
pythonImage: python:3.11-slim
# The name of a Secret with a key for each alert receiver, which holds Apprise URLs. The key `smtp` is the mail server.
receiversSecret: ""
# The Alertmanager that gets the alerts and emails that receiversSecret does not cover,
# such as http://alertmanager.monitoring:9093.
alertmanagerUrl: ""
# In place of alertmanagerUrl, for a URL with credentials: the name of a Secret that holds it in the key `url`.
alertmanagerUrlSecret: ""
# Where people reach the dashboard, such as https://jobs.example.com. Alerts then link to the run's page.
dashboardUrl: ""

# The archive keeps logs, outputs and ended runs in an object store.
archive:
  # s3://BUCKET/FOLDER, gs://BUCKET/FOLDER, az://CONTAINER/FOLDER or file:///FOLDER. Empty means no archive.
  url: ""
  # How many seconds a pod that succeeded stays once its logs are archived.
  keepFinishedPodsSeconds: 600
  # How many seconds a pod that failed stays once its logs are archived.
  keepFailedPodsSeconds: 86400
  # Environment variables of the operator and the dashboard, for the store's credentials and endpoint.
  env: []
  # Volumes of the operator and the dashboard, such as a Secret with a key file, or the folder of a file:// URL.
  volumes: []
  # Where archive.volumes are mounted.
  volumeMounts: []
  # Annotations of the operator's and the dashboard's service accounts, for workload identity.
  serviceAccountAnnotations: {}

# The CustomResourceDefinitions of the hopsjobs kinds.
crds:
  # Install the CRDs. They are upgraded with the release and outlive it. Of several releases, only one may install them.
  install: true

# The roles for the people and programs that use hopsjobs.
userRoles:
  # Create the ClusterRoles RELEASE-viewer, -runner and -author, for you to bind.
  create: true
  # Add viewer to Kubernetes' own `view` role, and author to `edit` and `admin`, which can create pods anyway.
  aggregate: true

# The admission policies that limit what the runner role can change.
admissionPolicies:
  # Create the policies, which are cluster-wide objects. In the namespaces served, `env` and `args` then need the verb
  # `override` on the Job, and a runner may create ConfigMaps only for payloads. Without them, it can run its own code.
  create: true

# The number of operator pods. One leads and the others stand by. With more than one, a disruption budget is added.
replicas: 1
# How many seconds a standby waits for a leader that has gone silent. Raise it if the API server is slow to answer.
leaseDurationSeconds: 15
# The groups that may read the operator's Lease, so that their `kubectl hops ui` can say when the operator has stopped.
leaseReaders: []
# The requests and limits of the operator's container, and of the uninstall hook's.
resources:
  # What the scheduler reserves for the operator.
  requests: {cpu: 100m, memory: 256Mi}
  # The most that the operator may use.
  limits: {memory: 2Gi}

# Annotations of the chart's pods, which are the operator, the dashboard and the uninstall hook, and not the tasks.
podAnnotations: {}
# Labels of the chart's pods.
podLabels: {}
# The PriorityClass of the chart's pods.
priorityClassName: ""
# The labels that a node must have to run the chart's pods.
nodeSelector: {}
# The taints that the chart's pods tolerate.
tolerations: []
# The node and pod affinity of the chart's pods.
affinity: {}
# The security context of the chart's pods. The default meets the `restricted` Pod Security level.
podSecurityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
# More environment variables for the chart's pods, such as HTTPS_PROXY and NO_PROXY.
extraEnv: []
# More volumes for the chart's pods, such as a ConfigMap with your organization's CA certificates.
extraVolumes: []
# Where extraVolumes are mounted.
extraVolumeMounts: []

# The Job that `helm uninstall` runs to remove the finalizers from pods and runs. A sidecar that never exits would keep
# this Job from ending, so the defaults turn off the common injectors. Set a key to null to remove it.
uninstall:
  # Labels of the hook's pod, which override podLabels. The default turns off Istio's and Kuma's sidecars.
  podLabels: {sidecar.istio.io/inject: "false", kuma.io/sidecar-injection: disabled}
  # Annotations of the hook's pod, which override podAnnotations. The default turns off Linkerd's, Consul's and Vault's.
  podAnnotations:
    {linkerd.io/inject: disabled, consul.hashicorp.com/connect-inject: "false", vault.hashicorp.com/agent-inject: "false"}

# The dashboard and the HTTP trigger. Each request acts with its caller's token. The server may only read the Lease.
web:
  # Deploy the server, with the Service RELEASE-web.
  enabled: false
  # More host names that the server answers to. It always answers to localhost, its Service and web.ingress.hosts.
  allowedHosts: []
  # The server's own `env`, `volumes`, `volumeMounts` or `serviceAccountAnnotations` for the archive, which it only
  # reads. Each key that is given replaces that key of `archive`.
  archive: {}
  # The number of the server's pods.
  replicas: 1
  # The requests and limits of the server's container.
  resources:
    # What the scheduler reserves for the server.
    requests: {cpu: 50m, memory: 128Mi}
    # The most that the server may use.
    limits: {memory: 512Mi}
  # An Ingress for the server.
  ingress:
    # Create the Ingress. It needs web.enabled and at least one host.
    enabled: false
    # The IngressClass. Empty means the cluster's default.
    className: ""
    # Annotations of the Ingress, such as cert-manager's issuer.
    annotations: {}
    # The host names, such as [jobs.example.com]. The server is at the root of each.
    hosts: []
    # The name of a Secret with a certificate for those hosts. Callers send tokens, so leave it empty only if the
    # ingress controller or a load balancer has the certificate.
    tlsSecret: ""

# NetworkPolicies for the chart's pods, and not for tasks. They work only if the cluster's network plugin enforces them.
networkPolicy:
  # Create the policies. The pods then accept only the connections that metricsFrom and webFrom allow.
  enabled: false
  # Who may read the operator's metrics, as the `from` list of a NetworkPolicy. Empty means nobody.
  metricsFrom: []
  # Who may reach the dashboard, such as the ingress controller, as a `from` list. Empty leaves only port-forward.
  webFrom: []
  # The `egress` rules. The default allows everything. Your own must allow the API server, DNS, the archive and the
  # receivers of alerts.
  egress: [{}]

# Objects for Prometheus and Grafana.
monitoring:
  # A ServiceMonitor that scrapes the operator's metrics.
  serviceMonitor:
    # Create the ServiceMonitor. It needs the Prometheus Operator's CRDs.
    enabled: false
    # The time between scrapes.
    interval: 30s
    # Labels by which your Prometheus selects the ServiceMonitor, such as {release: prometheus}.
    labels: {}
  # A PrometheusRule with the alerting rules for hopsjobs.
  rules:
    # Create the PrometheusRule. It needs the Prometheus Operator's CRDs.
    enabled: false
    # Labels by which your Prometheus selects the PrometheusRule.
    labels: {}
  # A Grafana dashboard, in a ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    # Create the ConfigMap.
    enabled: false
    # The ConfigMap's namespace. Empty means the release's.
    namespace: ""
    # Labels by which the sidecar finds the ConfigMap.
    labels: {grafana_dashboard: "1"}
