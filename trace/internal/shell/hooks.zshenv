# zsh finds this through a borrowed ZDOTDIR. The user's files are read with the user's own.
__repair_dir=$ZDOTDIR
if (( ${+REPAIR_ZDOTDIR} )); then ZDOTDIR=$REPAIR_ZDOTDIR; else unset ZDOTDIR; fi
unset REPAIR_ZDOTDIR
if [[ -r ${ZDOTDIR:-$HOME}/.zshenv ]]; then source "${ZDOTDIR:-$HOME}/.zshenv"; fi
__repair_user_dir=${ZDOTDIR-}
ZDOTDIR=$__repair_dir
