# wickd on every node, with a pusher and /metrics beside it. See docs/reference/containers.md.
#
# Set the image and the store's URL. First make a namespace that allows privileged pods, and the token:
#   kubectl create namespace wick
#   kubectl label namespace wick pod-security.kubernetes.io/enforce=privileged
#   kubectl -n wick create secret generic wick-web --from-literal=token="$(openssl rand -hex 16)"
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: wick
  namespace: wick
spec:
  selector:
    matchLabels: {app: wick}
  template:
    metadata:
      labels: {app: wick}
    spec:
      # Also how the daemon reaches the node's files with the names of pods, which therefore need no volume.
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      initContainers:
        # The group and the folders that the package's services would get from systemd.
        - name: folders
          image: &image localhost/wick:latest
          # The default for the tag `latest` would refuse an image that was imported on the node.
          imagePullPolicy: &pull IfNotPresent
          command: [sh, -c, "echo 'root:x:0:\nwick:x:65532:' >/run/wick/group && install -d -o 65532 -g 65532 /state"]
          volumeMounts:
            - &run {name: run, mountPath: /run/wick}
            - &state {name: state, mountPath: /state}
      containers:
        - name: wickd
          image: *image
          imagePullPolicy: *pull
          # A pod has a host name of its own, and profiles should have the node's, less its domain if too long.
          command: [sh, -c, 'hostname "$NODE" || hostname "${NODE%%.*}"; exec wickd']
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          securityContext: {privileged: true}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 1Gi}
          readinessProbe:
            exec: {command: [wick, status]}
            periodSeconds: 15
            timeoutSeconds: 10
          volumeMounts:
            - *run
            - {name: run, mountPath: /etc/group, subPath: group, readOnly: true}
            - {name: profiles, mountPath: /var/lib/wick}
        - name: push
          image: *image
          imagePullPolicy: *pull
          command: [wick, push, --pyroscope, "http://pyroscope.monitoring:4040", --state, /state]
          securityContext: &unprivileged
            runAsUser: 65532
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          resources: &small
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 1Gi}
          volumeMounts: [*run, *state]
        - name: web
          image: *image
          imagePullPolicy: *pull
          command: [wick, web, --listen, "0.0.0.0:7460", --token-file, /secret/token, --push-state, /state]
          ports: [{name: http, containerPort: 7460}]
          securityContext: *unprivileged
          resources: *small
          volumeMounts: [*run, *state, {name: token, mountPath: /secret, readOnly: true}]
      volumes:
        - {name: run, emptyDir: {}}
        - {name: profiles, hostPath: {path: /var/lib/wick, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/wick-push, type: DirectoryOrCreate}}
        - {name: token, secret: {secretName: wick-web}}
