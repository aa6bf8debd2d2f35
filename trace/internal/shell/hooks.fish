# Read by fish after the user's configuration, and after a definition of __repair_hook.
function __repair_command --on-event fish_preexec
    printf %s $argv[1] | __repair_hook command
end

function __repair_prompt --on-event fish_postexec
    __repair_hook prompt $status </dev/null
    # After every command, since sourcing the configuration again may undo it.
    __repair_mark_prompt
end

function __repair_mark_prompt
    functions fish_prompt | string match --quiet '*__repair_user_prompt*'; and return
    functions --erase __repair_user_prompt
    functions --query fish_prompt; and functions --copy fish_prompt __repair_user_prompt
    function fish_prompt
        # The user's prompt runs first, so that it sees the last command's status.
        printf '(rec) %s' (__repair_user_prompt | string collect)
    end
end

__repair_mark_prompt
__repair_hook prompt 0 </dev/null
