#!/usr/bin/env bash
# Runs a command as 2 ranks, each in a network namespace that stands for a machine.
# They talk over TCP on a virtual cable, which RATE, such as 1gbit, slows down.
# It needs root, and removes the namespaces afterwards.
set -euo pipefail
(($#)) || { echo "usage: [RATE=...] $0 COMMAND..." >&2 && exit 2; }

name=latten-$$
agent=$(mktemp)
trap 'rm "$agent"; ip netns delete "$name-1"; ip netns delete "$name-2"' EXIT
ip netns add "$name-1"
ip netns add "$name-2"
ip -n "$name-1" link add cable type veth peer name cable netns "$name-2"
for host in 1 2; do
  ip -n "$name-$host" address add "192.0.2.$host/24" dev cable
  ip -n "$name-$host" link set lo up
  ip -n "$name-$host" link set cable up
  [[ -z ${RATE:-} ]] ||
    tc -n "$name-$host" qdisc add dev cable root tbf rate "$RATE" burst 128k latency 1s
done

# It takes the place of ssh. Open MPI tells machines apart by their names.
cat >"$agent" <<AGENT
shift
exec ip netns exec $name-2 unshare --uts sh -c "hostname $name-2; \$*"
AGENT
ip netns exec "$name-1" mpirun --allow-run-as-root --host 192.0.2.1,192.0.2.2 \
  --bind-to none --mca plm_rsh_agent "sh $agent" --mca pml ob1 --mca btl self,tcp \
  --mca btl_tcp_if_include cable --mca oob_tcp_if_include cable \
  -x LATTEN_NUM_THREADS=1 "$@"
echo "bytes over the cable:" \
  "$(ip netns exec "$name-1" cat /sys/class/net/cable/statistics/tx_bytes) sent," \
  "$(ip netns exec "$name-1" cat /sys/class/net/cable/statistics/rx_bytes) received" >&2
