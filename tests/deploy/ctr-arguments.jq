# SPDX-License-Identifier: MIT
#
# The arguments of `ctr run`, one a line, for the container $name of daemonset.yaml, whose image is
# unpacked in $root. They give it what the kubelet would. It gets no devices, so containerd's rules
# deny all but the standard ones.

def default_capabilities:
	"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD",
	"NET_BIND_SERVICE", "NET_RAW", "SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT";

.spec.template.spec as $pod
| ($pod.initContainers + $pod.containers)[] | select(.name == $name)
| "--cgroup=/daemonset/\(.name)",
  "--with-ns=cgroup:",
  "--mount=type=cgroup2,src=cgroup2,dst=/sys/fs/cgroup,options=ro",
  (select($pod.hostPID) | "--with-ns=pid:/proc/1/ns/pid"),
  (.resources.limits.memory // empty | "--memory-limit=\(rtrimstr("Mi") | tonumber * 1048576)"),
  (.securityContext
   | (select(.readOnlyRootFilesystem) | "--read-only"),
     (select(.seccompProfile.type == "RuntimeDefault") | "--seccomp"),
     (select(.appArmorProfile.type != "Unconfined") | "--apparmor-default-profile=containerd"),
     (select(.capabilities.drop == ["ALL"]) | "--cap-drop=CAP_\(default_capabilities)"),
     "--cap-add=CAP_\(.capabilities.add[])"),
  (.volumeMounts[] | . as $mount | $pod.volumes[] | select(.name == $mount.name)
   | "--mount=type=bind,src=\(.hostPath.path),dst=\($mount.mountPath),options=rbind:"
     + if $mount.readOnly then "ro" else "rw" end),
  "--rootfs", $root, .name, "/usr/bin/drmscope", .args[]
