# Bash completion for rkctl, which knows the answers itself; see complete.c in its source.
# shellcheck shell=bash

_rkctl() {
    local words=("${COMP_WORDS[@]:1:COMP_CWORD}") typed=$2 answer word
    # A name that was completed earlier on the line has backslashes in it.
    mapfile -t answer < <("${1/#\~\//$HOME/}" complete "${words[@]//\\/}" 2>/dev/null)
    COMPREPLY=()
    case ${answer[0]-} in
    words)
        # compgen -W would expand the words, and a runtime's name may hold anything.
        for word in "${answer[@]:1}"; do
            printf -v word %q "$word"
            [[ $word != "$typed"* ]] || COMPREPLY+=("$word")
        done
        ;;
    files) compopt -o default ;;
    program\ *)
        if declare -F _command_offset >/dev/null; then # of the bash-completion package
            _command_offset "${answer[0]#* }"
        else
            compopt -o default
            ((COMP_CWORD > ${answer[0]#* })) || mapfile -t COMPREPLY < <(compgen -c -- "$typed")
        fi
        ;;
    esac
}

complete -F _rkctl rkctl
