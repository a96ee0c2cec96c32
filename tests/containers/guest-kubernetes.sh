# A cluster of one node, with the DaemonSet beside some workloads. guest-checks sources this.
# shellcheck shell=bash
# shellcheck disable=SC2154 # guest-checks sets failures.

cluster=/etc/kubernetes
node_address=10.77.0.1
api_token=test-api-token
web_token=0123456789abcdef0123456789abcdef

# api PATH [CURL_OPTION...]
api() {
  curl --silent --show-error --fail-with-body --max-time 60 --cacert $cluster/api.crt \
    --header "Authorization: Bearer $api_token" "${@:2}" "https://127.0.0.1:6443$1"
}

# create PATH <YAML
create() { api "$1?fieldValidation=Strict" --header 'Content-Type: application/yaml' --data-binary @-; }

# service NAME COMMAND...
service() { systemd-run --quiet --unit="$1" --setenv=GOGC=400 "${@:2}"; }

configure_the_node() {
  mkdir -p $cluster/manifests /etc/cni/net.d
  rm -f /etc/cni/net.d/*
  modprobe -a overlay bridge veth dummy && ip link add node type dummy && ip address add $node_address/24 dev node &&
    ip link set node up && ip route add default dev node || return
  openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=api \
    -addext subjectAltName=IP:127.0.0.1 -keyout $cluster/api.key -out $cluster/api.crt || return
  echo "$api_token,admin,admin,system:masters" >$cluster/tokens
  cat >$cluster/config <<END
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: $cluster/api.crt}}]
users: [{name: admin, user: {token: $api_token}}]
END
  cat >$cluster/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: systemd
staticPodPath: $cluster/manifests
tlsCertFile: $cluster/api.crt
tlsPrivateKeyFile: $cluster/api.key
resolvConf: ""
makeIPTablesUtilChains: false
END
  cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/work:1"
cni = {bin_dir = "/usr/lib/cni", conf_dir = "/etc/cni/net.d"}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = true}
END
  cat >/etc/cni/net.d/pods.conflist <<END
{"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "pods", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.78.0.0/24"}}]}
END
}

import_the_images() {
  systemctl restart containerd && ctr --namespace k8s.io images import /opt/work-image.tar &&
    ctr --namespace k8s.io images import /opt/wick.oci.tar &&
    prints '^localhost/wick:latest$' ctr --namespace k8s.io images list --quiet
}

start_the_api_server() {
  service test-etcd etcd --data-dir /run/etcd --heartbeat-interval 1000 --election-timeout 5000
  service kube-apiserver /opt/kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 \
    --advertise-address $node_address --service-cluster-ip-range 10.79.0.0/24 --allow-privileged \
    --tls-cert-file $cluster/api.crt --tls-private-key-file $cluster/api.key --token-auth-file $cluster/tokens \
    --service-account-issuer test --service-account-{,signing-}key-file=$cluster/api.key
  within 300 api /readyz
}

is_node_ready() { api /api/v1/nodes/node-1 | jq -e '.status.conditions[] | select(.type == "Ready") | .status == "True"'; }

start_the_node() {
  local common=(--kubeconfig "$cluster/config" --leader-elect=false --secure-port 0)
  service kube-controller-manager /opt/kube-controller-manager "${common[@]}" \
    --controllers daemonset,deployment,replicaset,serviceaccount,nodelifecycle
  service kube-scheduler /opt/kube-scheduler "${common[@]}"
  service kubelet /opt/kubelet --config $cluster/kubelet.yaml --kubeconfig $cluster/config --node-ip $node_address
  within 300 is_node_ready
}

# Only the store's address is changed.
apply_the_daemonset() {
  service store systemd-socket-activate --listen $node_address:4040 --accept --inetd /opt/store
  create /api/v1/namespaces <<<'metadata: {name: wick, labels: {pod-security.kubernetes.io/enforce: privileged}}' &&
    create /api/v1/namespaces/wick/secrets <<<"{metadata: {name: wick-web}, stringData: {token: $web_token}}" &&
    sed "s|pyroscope.monitoring|$node_address|" /opt/daemonset.yaml |
    create /apis/apps/v1/namespaces/wick/daemonsets
}

# pods NAMESPACE JQ_FILTER
pods() { api "/api/v1/namespaces/$1/pods" | jq -er ".items | $2"; }

# are_ready NAMESPACE COUNT
are_ready() { pods "$1" "[.[].status.conditions[]? | select(.type == \"Ready\" and .status == \"True\")] | length == $2"; }

start_the_workloads() {
  cat >$cluster/manifests/static.yaml <<END
apiVersion: v1
kind: Pod
metadata: {name: fixed, namespace: shop}
spec: {containers: [{name: main, image: "localhost/work:1", command: [/bin/in_static, "1000000", "4000"]}]}
END
  create /api/v1/namespaces <<<'metadata: {name: shop}' && create /apis/apps/v1/namespaces/shop/deployments <<END
metadata: {name: checkout}
spec:
  replicas: 2
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      automountServiceAccountToken: false
      containers:
        - {name: app, image: "localhost/work:1", command: [/bin/in_pod, "1000000", "4000"]}
        - {name: proxy, image: "localhost/work:1", command: [/bin/in_sidecar, "1000000", "4000"]}
END
}

find_the_pod() {
  daemon_id=$(pods wick '.[0].status.containerStatuses[] | select(.name == "wickd") | .containerID')
  pod_address=$(pods wick '.[0].status.podIP')
}

# As `kubectl exec` would run it.
wick_in_the_pod() {
  runc --root /run/containerd/runc/k8s.io exec "${daemon_id#*//}" wick "$@" </dev/null
}

web() { curl --silent --show-error --max-time 120 "${@:2}" "http://$pod_address:7460$1"; }
web_with_token() { web "$1" --header "Authorization: Bearer $web_token"; }
pushed() { sort -u /run/pushed; }

check_the_daemon() {
  wick() { wick_in_the_pod "$@"; }
  # These pods mostly sleep, and the budget leaves an emulated machine few CPU samples.
  local shop=(--metric wall --label namespace=shop)
  check "the samples of a Deployment have its pods' names" within 60 groups_are pod_name \
    "$(pods shop '[.[].metadata.name | select(startswith("checkout"))] | sort | join(" ")')" --metric wall --comm in_pod
  check 'their namespace' groups_are namespace shop --metric wall --comm in_pod
  check "and their containers' names" within 60 groups_are container_name 'app main proxy' "${shop[@]}" --comm 'in_*'
  check 'a static pod has its name' groups_are pod_name fixed-node-1 --metric wall --comm in_static
  check "a pod's sandbox is POD" groups_are container_name POD --metric rss --comm busybox
  check 'the daemon names its own container' groups_are container_name wickd --metric rss --comm wickd
  check "other pods' stacks are named" prints ' main' wick top --sort total "${shop[@]}" --comm in_pod
  check "and so are the node's" prints 'k8s.io/' wick top --sort total --metric wall --rows 200 --label unit=kubelet.service
  wick top --by container_name --metric rss
  check 'wick doctor finds no fault' wick doctor
  cat /tmp/output
  check 'a window is stored on the node' eval 'wick rotate && ls /var/lib/wick/profiles/*.pb.gz'
  unset -f wick
}

check_the_sidecars() {
  check "push sends a Deployment's pods as one service" within 120 prints \
    'container_name=app host=node-1 namespace=shop service_name=shop/checkout ' pushed
  check 'and a static pod without its node' within 60 prints 'service_name=shop/fixed ' pushed
  check "and no pod's name or id" not prints ' pod' pushed
  check 'web refuses a request without the token' prints '^403$' web /metrics --output /dev/null --write-out '%{http_code}'
  check 'its /metrics have the daemon' prints '^wick_up 1' web_with_token /metrics
  check 'and the pusher' within 120 prints '^wick_push_accepted_profiles_total.* [1-9]' web_with_token /metrics
  check 'it groups by pod' prints '"checkout-' web_with_token '/api/top?by=pod_name'
  check 'no container has restarted' pods wick '[.[].status.containerStatuses[].restartCount] | add == 0'
}

has_another_pod() { pods wick "length == 1 and .[0].metadata.name != \"$1\"" && are_ready wick 1; }

check_a_new_pod() {
  local pod since
  pod=$(pods wick '.[0].metadata.name') since=$EPOCHSECONDS
  check "the DaemonSet's pod is deleted" api "/api/v1/namespaces/wick/pods/$pod" --request DELETE
  check 'another becomes ready' within 600 has_another_pod "$pod" && find_the_pod
  check 'it has the earlier profiles' prints "$pod" wick_in_the_pod top --by pod_name --metric wall --since 1h --until "@$since"
}

show_the_logs() {
  pods wick '.[].status'
  tail -n 15 /var/log/pods/wick_*/*/*.log
  for unit in kube-apiserver kube-controller-manager kubelet; do journalctl --unit=$unit --lines=12 --output=cat; done
}

check_kubernetes() {
  local earlier=$failures
  check 'the node is configured' configure_the_node &&
    check 'containerd takes the images' import_the_images &&
    check 'the API server is ready' start_the_api_server &&
    check 'the node is ready' start_the_node && api /api/v1/nodes/node-1 | jq -r .status.nodeInfo.kubeletVersion &&
    check 'the DaemonSet is accepted' apply_the_daemonset &&
    check 'its pod becomes ready' within 600 are_ready wick 1 &&
    check 'a Deployment and a static pod are accepted' start_the_workloads &&
    check 'their pods become ready' within 600 are_ready shop 3 && {
    find_the_pod
    check_the_daemon
    check_the_sidecars
    check_a_new_pod
  }
  ((failures == earlier)) || show_the_logs 2>&1 | cut -c 1-400
}
