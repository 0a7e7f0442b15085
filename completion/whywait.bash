# shellcheck shell=bash
# Completion for bash. Verbs, options and causes come from whywait itself, so they stay current.
_whywait() {
    local word=${COMP_WORDS[COMP_CWORD]} verb=${COMP_WORDS[1]} verbs choices=
    verbs=$("$1" --help | sed -n 's/^  \([a-z]\{1,\}\) .*/\1/p')
    grep -qxF -- "$verb" <<<"$verbs" || verb=run
    if [[ ${COMP_WORDS[COMP_CWORD - 1]} == --fail-on ]]; then
        choices="error warning"
        [[ $verb != diff ]] || choices+=" note"
    elif [[ $word == -* ]]; then
        choices=$("$1" "$verb" --help | sed -n 's/^  \(-[a-z-]*\).*/\1/p')
    elif ((COMP_CWORD == 1)); then
        choices="$verbs $(compgen -c -- "$word")"
    elif [[ $verb == explain || ${COMP_WORDS[COMP_CWORD - 1]} == --remove ]]; then
        choices=$("$1" explain | cut -d' ' -f1)
    fi
    mapfile -t COMPREPLY < <(tr ' ' '\n' <<<"$choices" | awk -v word="$word" '$0 && index($0 " ", word ? word : $0) == 1')
}
complete -o default -F _whywait whywait
