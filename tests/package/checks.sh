# shellcheck shell=bash
# What the package's tests share.

step() { printf '%3d s  %s\n' "$SECONDS" "$*"; }

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# holds TEXT PART...
holds() {
  local part
  for part in "${@:2}"; do [[ $1 == *"$part"* ]] || fail "'$part' is not in: $1"; done
}

same() { [[ $1 == "$2" ]] || fail "got '$1', and not '$2'"; }

# Prints all that a command says, which must fail.
refused() { ! "$@" 2>&1 || fail "this was not refused: $*"; }

eventually() {
  local deadline=$((SECONDS + 120))
  until "$@" &>/dev/null; do
    ((SECONDS < deadline)) || fail "this never held: $*"
    sleep 0.2
  done
}
