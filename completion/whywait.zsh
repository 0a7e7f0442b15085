#compdef whywait
# Completion for zsh. Verbs, options and causes come from whywait itself, so they stay current.
local verb=$words[2]
local -a verbs options
verbs=(${(f)"$($words[1] --help | sed -n 's/^  \([a-z]\{1,\}\)  *\(.*\)/\1:\2/p')"})
(( ${verbs[(I)${(b)verb}:*]} )) || verb=run

if [[ $words[CURRENT-1] == --fail-on ]]; then
    compadd error warning
elif [[ $PREFIX == -* ]]; then
    options=(${(f)"$($words[1] $verb --help | sed -n 's/^  \(-[a-z-]*\).*  \(.*\)/\1:\2/p')"})
    _describe option options
elif (( CURRENT == 2 )); then
    _describe verb verbs
    _command_names -e
elif [[ $verb == explain || $words[CURRENT-1] == --remove ]]; then
    compadd ${(f)"$($words[1] explain | cut -d' ' -f1)"}
else
    _files
fi
