# shellcheck shell=bash
# Reads what reports.cpp collects from every process of a sanitized build.
reports=/dev/shm/papc-sanitizer-reports

# Processes of any user may report, and only one run at a time may collect.
collect_reports() {
  (set -o noclobber && : >"$reports") || {
    echo "Another run is collecting reports. If none is, remove $reports" >&2
    exit 1
  }
  truncate -s 16M "$reports"
  chmod 666 "$reports"
}

# Prints them, with names for the frames of programs in the build folder $1. Fails if there are any.
show_reports() {
  local text line program frame='^( +#[0-9]+) .*\(.*/([^/]+)\+(0x[0-9a-f]+)\)'
  text=$(tail -c +9 "$reports" | tr -d '\0')
  rm "$reports"
  [[ -n $text ]] || return 0
  while IFS= read -r line; do
    # The tests run copies of the programs, which are gone by now.
    if [[ $line =~ $frame ]] && program=$(find "$1" -type f -name "${BASH_REMATCH[2]}" | grep -m 1 .); then
      line="${BASH_REMATCH[1]} $(llvm-symbolizer-22 --pretty-print --functions=short --relativenames --obj "$program" "${BASH_REMATCH[3]}")"
    fi
    echo "$line"
  done < <(grep -vE '^ +#([3-9][0-9]|[0-9]{3}) ' <<<"$text" | head -n 500)
  return 1
}
