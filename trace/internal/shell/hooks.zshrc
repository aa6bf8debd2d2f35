# Read by zsh in place of ~/.zshrc, after a definition of __repair_hook.
if [[ -n $__repair_user_dir ]]; then ZDOTDIR=$__repair_user_dir; else unset ZDOTDIR; fi
unset __repair_dir __repair_user_dir
if [[ -r ${ZDOTDIR:-$HOME}/.zshrc ]]; then source "${ZDOTDIR:-$HOME}/.zshrc"; fi

__repair_command() { builtin print -rn -- "${1:-$3}" | __repair_hook command || : }

__repair_prompt() {
  __repair_hook prompt $? </dev/null || :
  # At every prompt, since sourcing ~/.zshrc again may undo these.
  [[ $PS1 == *'(rec) '* ]] || PS1="(rec) $PS1"
  (( ${preexec_functions[(I)__repair_command]} )) || preexec_functions+=(__repair_command)
}

typeset -ga precmd_functions preexec_functions
precmd_functions+=(__repair_prompt)
