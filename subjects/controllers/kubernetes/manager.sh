#!/bin/sh
# Usage: manager.sh KUBE-CONTROLLER-MANAGER CONTROLLERS
# It reads no $KUBECONFIG by itself, would bind a fixed port, and would send protobuf.
exec "$1" --controllers="$2" --kubeconfig="$KUBECONFIG" --secure-port=0 --leader-elect=false \
  --kube-api-content-type=application/json
