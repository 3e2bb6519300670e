#!/usr/bin/env bash
# The node. node.py starts it.
# shellcheck source=tests/platforms/confine.sh
source "$(dirname "$0")/../confine.sh"

# All that it stores is in memory, so its cgroup bounds that too, and the disk cannot fill.
for place in /run /var/lib /var/log; do mount -t tmpfs -o size=3g,mode=755 tmpfs $place; done
mkdir /var/lib/kubelet && ln -s "$state/seccomp" /var/lib/kubelet/seccomp # It would hide a mount.

start containerd --config containerd.toml
start etcd --data-dir /var/lib/etcd --unsafe-no-fsync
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
wait -n # If any part ends, so does the node.
