# What the tests' clients are made of. A test seeds a fault or a habit by replacing a function.

# Opens a path under /api/v1 on descriptor 3, and reads the headers. Fails unless it gets 200.
open() {
  local header
  exec 3<>"/dev/tcp/127.0.0.1/${WATCHCHECK_URL##*:}" || return
  printf 'GET /api/v1/%s HTTP/1.0\r\n%b\r\n' "$1" "${2:+$2\r\n}" >&3
  read -r _ status _ <&3 || status=
  while read -r header <&3 && [[ $header != $'\r' ]]; do :; done
  [[ $status == 200 ]]
}
# Prints the body of a list or a watch with this query.
get() { open "configmaps?$1"; cat <&3; }

OBJECT='"name":"([^"]+)","namespace":"([^"]+)","uid":"([^"]+)","resourceVersion":"([0-9]+)"(.*)'
# Calls a function with each object of a text, in $name, $namespace, $uid and $version.
each() {
  local rest=$2
  while [[ $rest =~ $OBJECT ]]; do
    name=${BASH_REMATCH[1]} namespace=${BASH_REMATCH[2]} uid=${BASH_REMATCH[3]}
    version=${BASH_REMATCH[4]} rest=${BASH_REMATCH[5]}
    "$1"
  done
}

emit() { echo "$1"; }
members() { members="\"namespace\":\"$namespace\",\"name\":\"$name\",\"resourceVersion\":\"$version\""; }
apply() { members; emit "{\"event\":\"apply\",$members}"; }
delete() { members; emit "{\"event\":\"delete\",$members}"; }
synced() { emit '{"event":"synced"}'; }
# Turns the objects on its input into `apply` lines.
show() { each apply "$(cat)"; }

# The rest is a correct informer.
declare -A cache
key() { key=$namespace/$name; }
put() { key; cache[$key]="$namespace $name $uid"; unset 'stale[$key]'; apply; }
drop() { key; unset 'cache[$key]'; delete; }
prune() { for held in "${stale[@]}"; do read -r namespace name uid <<<"$held"; drop; done; }
load() {
  local -A stale
  open configmaps && read -r body <&3 || return
  for key in "${!cache[@]}"; do stale[$key]=${cache[$key]}; done
  each put "$body"
  prune
  [[ $body =~ \"resourceVersion\":\"([0-9]+)\" ]] && from=${BASH_REMATCH[1]}
  synced
}
open_watch() { open "configmaps?watch=1&resourceVersion=$from"; }
expired() { from=; loaded=; }
take() {
  case $1 in
    '{"type":"ERROR"'*'"code":410'*) expired ;;
    '{"type":"DELETED"'*) each drop "$1"; from=$version ;;
    '{"type":"ADDED"'* | '{"type":"MODIFIED"'*) each put "$1"; from=$version ;;
  esac
}
inform() {
  local -A stale
  while :; do
    if [[ $loaded ]] || { load && loaded=1; }; then
      open_watch && while read -r event <&3; do take "$event"; done
    fi
    sleep 0.1
  done
}
