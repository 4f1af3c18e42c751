#!/usr/bin/fish --no-config
# Prints what fish offers at the end of a line: complete.fish SHARE LINE
source $argv[1]/fish/vendor_completions.d/papc.fish
complete -C $argv[2] | cut -f 1
