# SPDX-License-Identifier: MIT
#
# It needs Kubernetes 1.30.
# Its namespace must allow host paths (pod-security.kubernetes.io/enforce: privileged).
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: drmscope
  labels:
    app.kubernetes.io/name: drmscope
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: drmscope
  template:
    metadata:
      labels:
        app.kubernetes.io/name: drmscope
    spec:
      # Give this label to the nodes whose GPUs use the DRM scheduler.
      nodeSelector:
        drmscope: enabled
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      automountServiceAccountToken: false
      # Memory use and ROCm's queues are found by process. KFD tells which card a queue is on only
      # to a container that may open the card's render node; see docs/processes.md.
      hostPID: true
      # SELinux denies an ordinary container both bpf() and the host's directories.
      securityContext:
        seLinuxOptions: {type: spc_t}
      initContainers:
        # The pins outlive the pod, so that a new pod goes on from the old one's counts.
        - name: attach
          image: drmscope:0.2.0
          args: [attach, --pin-dir=/host/bpf/drmscope]
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              # SYS_ADMIN is for the drivers' BTF, and on Debian's kernels for the probes on KFD.
              add: [BPF, PERFMON, SYS_ADMIN]
          volumeMounts:
            - {name: bpf, mountPath: /host/bpf}
      containers:
        - name: serve
          image: drmscope:0.2.0
          # Registers are read through /dev/dri, which only a privileged container may open.
          args:
            - serve
            - --listen=:9867
            - --pin-dir=/host/bpf/drmscope
            - --cgroup-root=/host/cgroup
            - --block-rate=0
          ports:
            - {name: metrics, containerPort: 9867}
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            # The default profile hides the files of the host's and of privileged pods' processes.
            appArmorProfile: {type: Unconfined}
            capabilities:
              drop: [ALL]
              # Without BPF the default seccomp profile denies bpf(). serve drops it as it starts.
              # It drops PERFMON too, unless there is an Intel card.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH]
          volumeMounts:
            - {name: bpf, mountPath: /host/bpf, readOnly: true}
            - {name: cgroup, mountPath: /host/cgroup, readOnly: true}
            # For the sampled busy time that must outlast the pod.
            - {name: state, mountPath: /run/drmscope}
            # The names in these two are those of pods, namespaces and containers.
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
      volumes:
        - {name: bpf, hostPath: {path: /sys/fs/bpf, type: Directory}}
        - {name: cgroup, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: state, hostPath: {path: /run/drmscope, type: DirectoryOrCreate}}
        - {name: pod-logs, hostPath: {path: /var/log/pods, type: Directory}}
        - {name: container-logs, hostPath: {path: /var/log/containers, type: Directory}}
