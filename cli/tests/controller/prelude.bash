# Small controllers that keep a Secret for the ConfigMap `x`. Each test appends the one to run.
call() {
  curl -sSf --noproxy '*' "$WATCHCHECK_URL/api/v1/namespaces/default/$1" "${@:2}"
}

# Runs a command for each event but a delete, with `uid` and `content` set from it.
on_each() {
  while :; do
    call 'configmaps?watch=1' -N -H 'Accept: application/vnd.kubernetes.protobuf, application/json' |
      while read -r event; do
        [[ $event =~ ^\{\"type\":\"(ADDED|MODIFIED) ]] || continue
        [[ $event =~ \"uid\":\"([^\"]*) ]] && uid=${BASH_REMATCH[1]}
        [[ $event =~ \"content\":\"([^\"]*) ]] && content=${BASH_REMATCH[1]}
        "$@"
      done
    sleep 0.1
  done
}

owners() {
  printf '[{"apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": "%s"}]' "$uid"
}

# It sends YAML, as a server-side apply may.
apply_once() {
  call 'secrets/x?fieldManager=test' -X PATCH -H 'Content-Type: application/apply-patch+yaml' --data-binary "
apiVersion: v1
kind: Secret
metadata: {name: x, labels: {content: $content}, ownerReferences: $(owners)}" >/dev/null
}

apply() {
  until apply_once; do sleep "${1:-0.1}"; done
}

# Seeded fault: each start makes one more.
generate() {
  call secrets -H 'Content-Type: application/json' >/dev/null \
    -d "{\"metadata\": {\"generateName\": \"x-\", \"ownerReferences\": $(owners)}}"
}
