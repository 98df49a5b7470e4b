# shellcheck shell=bash

_tegula() {
  local words=("${COMP_WORDS[@]:1:COMP_CWORD}")
  [[ ${words[-1]} != = ]] || words+=("")
  mapfile -t COMPREPLY < <("${1/#\~/$HOME}" complete -- "${words[@]}" 2>/dev/null)
}

complete -o default -F _tegula tegula
