# shellcheck shell=bash
# Read by bash in place of ~/.bashrc, after a definition of __repair_hook.
# shellcheck source=/dev/null
if [ -f ~/.bashrc ]; then . ~/.bashrc; fi

# The history is the only place that has the whole line. The recorder tells a new entry by its number and time.
__repair_send() { HISTTIMEFORMAT='%s ' builtin history 1 | __repair_hook "$@" || :; }

__repair_keep_status() {
  __repair_status=$?
  return "$__repair_status"
}

__repair_prompt() {
  local status=${__repair_status:-$?} event=after
  # All of this is done at every prompt, since sourcing ~/.bashrc again undoes it.
  # shellcheck disable=SC2016
  if shopt -q promptvars && ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)); then
    event=prompt
    [[ ${PS0-} == *__repair_send* ]] || PS0=${PS0-}'$(__repair_send command)'
  else
    PS0=${PS0:+${PS0//'$(__repair_send command)'/}}
  fi
  [[ ${PS1-} == *'(rec) '* ]] || PS1="(rec) ${PS1-}"
  # A repeated line would otherwise look like one that was kept from the history on purpose.
  if [[ ${HISTCONTROL-} == *ignore[bd]* ]]; then
    HISTCONTROL=${HISTCONTROL//ignoreboth/ignorespace}
    HISTCONTROL=${HISTCONTROL//ignoredups/}
  fi
  __repair_send "$event" "$status"
  return "$status"
}

if [[ $(declare -p PROMPT_COMMAND 2>/dev/null) =~ ^declare\ -[a-zA-Z]*r ]]; then
  # An audit profile has made it read-only, so the prompt itself has to report.
  # shellcheck disable=SC2016
  PS0=${PS0-}'$(__repair_send command)' PS1='$(__repair_send prompt "$?")(rec) '${PS1-}
elif ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
  # Assigning to PROMPT_COMMAND only replaces slot 0.
  PROMPT_COMMAND[99]=__repair_prompt
else
  printf -v PROMPT_COMMAND '%s\n' __repair_keep_status "${PROMPT_COMMAND[0]-}" __repair_prompt
fi
