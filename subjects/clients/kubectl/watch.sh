#!/bin/sh
# `kubectl get --watch` for watchcheck, which judges it on its requests alone.
# Usage: watch.sh [PATH-TO-KUBECTL]
exec "${1:-kubectl}" get configmaps --all-namespaces --watch \
  --kubeconfig="${KUBECONFIG:?}" --selector="${WATCHCHECK_SELECTOR:-}"
