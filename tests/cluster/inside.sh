#!/usr/bin/env bash
# The node, as process 1 of its own network, mount, pid and cgroup namespaces. node.py starts it.
set -euo pipefail
[ $$ = 1 ] || { echo "Run this through node.py, never on the machine itself." >&2; exit 2; }
state=$1 address=$2
cd "$state"

for place in /run /var/lib /var/log; do
    mkdir -p "root$place" && mount --bind "root$place" $place
done
mkdir -p /var/lib/kubelet/seccomp && cp browser-sandbox-lab.json /var/lib/kubelet/seccomp/

# Mounted afresh in a cgroup namespace, each hierarchy has the node's own cgroup as its root.
hierarchies=$(awk '$3 == "cgroup" { print $2, $4 }' /proc/mounts)
umount -R /sys
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
while read -r place options; do
    mkdir "$place" && mount -t cgroup -o "$options" cgroup "$place"
done <<<"$hierarchies"

# The kubelet rewrites these settings, which are the whole machine's. It gets plain files instead.
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}; do
    [ -e /proc/sys/$setting ] || continue
    cat /proc/sys/$setting >"sysctl-${setting##*/}"
    mount --bind "sysctl-${setting##*/}" /proc/sys/$setting
done

ip link set lo up
ip link add node0 type veth peer name node1
ip address add "$address/32" dev node0
ip link set node0 up && ip link set node1 up

start() { "$@" >"$1.log" 2>&1 & }
start containerd --config containerd.toml
start etcd --data-dir etcd --unsafe-no-fsync
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 \
    --advertise-address "$address" --service-cluster-ip-range 10.96.0.0/24 \
    --tls-cert-file server.pem --tls-private-key-file server.pem --token-auth-file tokens.csv \
    --authorization-mode RBAC --kubelet-preferred-address-types InternalIP \
    --service-account-issuer https://node.test \
    --service-account-key-file accounts.pem --service-account-signing-key-file accounts.pem
until kubectl --kubeconfig admin.json get --raw /readyz >/dev/null 2>&1; do sleep 0.5; done
start kube-controller-manager --kubeconfig admin.json --leader-elect=false --secure-port 0 \
    --service-account-private-key-file accounts.pem --root-ca-file ca.pem \
    --flex-volume-plugin-dir /var/lib/plugins
start kube-scheduler --kubeconfig admin.json --leader-elect=false --secure-port 0
ctr -n k8s.io images import images.tar && rm images.tar
start kubelet --kubeconfig admin.json --config kubelet.json --hostname-override node --node-ip "$address"
wait
