# shellcheck shell=bash
# Sourced by process 1 of new network, mount, pid, cgroup, IPC and host name namespaces.
set -euo pipefail
[ $$ = 1 ] || { echo "Run this through confined.py, never on the machine itself." >&2; exit 2; }
state=$1 address=$2
cd "$state"
echo 500 >/proc/self/oom_score_adj # If the machine runs short, what is in here goes first.

# Mounted afresh in a cgroup namespace, each hierarchy has our own cgroup as its root.
hierarchies=$(awk '$3 == "cgroup" { print $2, $4 }' /proc/mounts)
umount -R /sys
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
while read -r place options; do
    mkdir "$place" && mount -t cgroup -o "$options" cgroup "$place"
done <<<"$hierarchies"

# Of the kernel's settings, only those of this network can be written.
mount --bind /sys/devices/virtual/net /sys/devices/virtual/net
mount -o remount,bind,ro /sys
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
[ ! -e /proc/sysrq-trigger ] || mount --bind /dev/null /proc/sysrq-trigger
# These are rewritten at start-up, and are the whole machine's. Plain files stand in for them.
for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}; do
    [ -e "/proc/sys/$setting" ] || continue
    cat "/proc/sys/$setting" >"sysctl-${setting##*/}"
    mount --bind "sysctl-${setting##*/}" "/proc/sys/$setting"
done

ip link set lo up
ip link add node0 type veth peer name node1
ip address add "$address/32" dev node0
ip link set node0 up && ip link set node1 up

start() { "$@" >"$state/$1.log" 2>&1 & }
touch confined
