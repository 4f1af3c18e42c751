#!/usr/bin/zsh -f
# Prints what zsh makes of a line's last word, if it changes it: complete.zsh SHARE LINE
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1}/zsh/site-functions \$fpath); autoload compinit; compinit -u -D"
zpty -w shell 'papc() { print -r "last=$@[-1]=" }; print ready=$?'
zpty -r shell output '*ready=0*'
zpty -w shell "$2"$'\t'
zpty -r shell output '*last=*=*'
word=${${output##*last=}%%=*}
[[ $word == ${2##* } ]] || print -r -- $word
