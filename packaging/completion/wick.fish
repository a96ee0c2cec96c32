# fish completion for wick

# The words before the cursor, from wick's command on.
function __wick_words
    set -l words (commandline -opc)[2..]
    while string match -q -- '-*' "$words[1]"
        contains -- "$words[1]" --socket --host --remote-wick; and set -e words[1]
        set -e words[1]
    end
    string join \n -- $words
end

# Whether the line has this command, or with no argument, none yet.
function __wick_is
    set -l words (__wick_words)
    test "$words[1]" = "$argv[1]"
end

# What follows -- is a command line of its own.
function __wick_complete_the_rest
    set -l words (__wick_words)
    set -l dashes (contains -i -- -- $words); or return
    set -e words[1..$dashes]
    complete -C (string join ' ' -- (string escape -- $words) (commandline -ct) | string collect -a)
end

complete -c wick -f
complete -c wick -l socket -r -F -d "The daemon's control socket"
complete -c wick -l host -x -a '(__fish_complete_user_at_hosts)' -d "Ask this host's daemon, through ssh"
complete -c wick -l remote-wick -x -d 'What ssh runs there'
complete -c wick -s h -l help -d 'Print the help'
complete -c wick -n __wick_is -l version -d 'Print the version'
# @GENERATED@
