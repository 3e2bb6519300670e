#!/usr/bin/env bash
# Docker or Podman from Debian 13, beside a registry that plays Docker Hub. machine.py starts it.
# shellcheck source=tests/platforms/confine.sh
source "$(dirname "$0")/../confine.sh"
engine=$3 image=$4 project=$5

mkdir upper work root
mount -t overlay -o "lowerdir=$image,upperdir=upper,workdir=work" overlay root
for place in /proc /sys /dev; do mount --rbind $place root$place; done
mount -t tmpfs -o mode=755 tmpfs root/run
mkdir -p "root$state" "root$project" root/old store
mount --bind store root/var/lib
mount --bind "$state" "root$state"
mount --bind -o ro "$project" "root$project" # Podman reads a seccomp profile from its path.
cd root && pivot_root . old && cd / && umount -l /old

: >/etc/resolv.conf
echo "127.0.0.1 localhost" >/etc/hosts
for tool in iptables ip6tables; do # Whichever kind of firewall this kernel has.
    $tool -t nat -L >/dev/null 2>&1 || ln -sf /usr/sbin/$tool-legacy /etc/alternatives/$tool
done
cat >/etc/registry.yml <<END
{version: 0.1, http: {addr: "127.0.0.1:5000"}, storage: {filesystem: {rootdirectory: /var/lib/hub}}}
END
start docker-registry serve /etc/registry.yml

if [ "$engine" = docker ]; then
    echo '{"features": {"containerd-snapshotter": true}}' >/etc/docker.json
    start dockerd --config-file /etc/docker.json --host "unix://$state/engine.sock" \
        --registry-mirror http://127.0.0.1:5000
else
    cat >/etc/containers/registries.conf <<END
[[registry]]
prefix = "docker.io"
location = "127.0.0.1:5000"
insecure = true
[[registry]]
location = "127.0.0.1:5000"
insecure = true
END
    # crun fails on a machine with both kinds of cgroup. No container may raise our own limits.
    cat >/etc/containers/containers.conf <<END
[containers]
default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=6000:6000"]
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
END
    mkdir "$state/podman"
    # As a service has them behind a proxy. Podman would pass them to each container.
    export ftp_proxy=http://user:secret@127.0.0.1:1
    start podman system service --time 0 "unix://$state/podman/podman.sock"
fi
wait -n
