#!/bin/bash
# Prints what bash offers at the end of a line: complete.bash SHARE LINE
# shellcheck disable=SC1091,SC2034
source "$1/bash-completion/completions/papc"
read -ra COMP_WORDS <<<"$2"
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_papc papc "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[*]}"
