#compdef wick

local curcontext=$curcontext state line
local -a subcommands common=(
  '--socket=[The daemon'\''s control socket]:PATH:_files'
  '*--host=[Ask this host'\''s daemon, through ssh]:SSH_TARGET:_hosts'
  '--remote-wick=[What ssh runs there]:COMMAND:'
  '(- *)'{-h,--help}'[Print the help]'
)
# @GENERATED@

_arguments -C $common '(- *)--version[Print the version]' '1: :->command' '*:: :->arguments' && return
case $state in
  command) _describe command subcommands ;;
  arguments)
    local name=arguments_of_${words[1]//[^a-z]/}
    _arguments -S -s $common ${(P)name}
    ;;
esac
