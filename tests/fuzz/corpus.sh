# shellcheck shell=bash
# What scripts/fuzz and tests/sanitize/check share.

# Writes the seeds of the target $1 into the directory $2. Each line of seeds/TARGET is one seed, with printf's escapes.
write_seeds() {
  local seed count=0
  mkdir -p "$2"
  while IFS= read -r seed; do
    ((++count))
    printf %b "$seed" >"$2/seed-$count"
  done <"tests/fuzz/seeds/$1"
  [[ $1 != policy ]] || cp policies/example.jsonc "$2"
}

# Runs the fuzzer $2 and its arguments with no network and with TMPDIR=$1. The pipe makes it wait for any daemon that
# the fuzzer started.
run_fuzzer() {
  TMPDIR=$1 unshare --net "${@:2}" -timeout=90 2>&1 | cat
}

# Removes the directory $1, which was a fuzzer's TMPDIR, and the cgroup of any daemon that crashed there.
remove_work_directory() {
  local record
  for record in "$1"/*/state/cgroup; do
    [[ ! -s $record ]] || find "$(<"$record")" -depth -type d -delete 2>/dev/null || true
  done
  rm -rf "$1"
}
