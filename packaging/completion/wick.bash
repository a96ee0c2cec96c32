# bash completion for wick
# shellcheck shell=bash

declare -ga _wick_commands=()
# By COMMAND:, its options.
declare -gA _wick_options=([:]=--version)
# By COMMAND:OPTION, what the value is: a kind, or its choices. Without an option, what the arguments are.
declare -gA _wick_values=()
# @GENERATED@

_wick() {
  local cur prev words cword split command='' option='' i
  _init_completion -s || return
  for ((i = 1; i < cword; i++)); do
    if [[ -n $option ]]; then
      option=''
    elif [[ ${words[i]} == -* && ${words[i]} != -- ]]; then
      [[ ${words[i]} != --@(socket|host|remote-wick) && -z ${_wick_values[$command:${words[i]}]-} ]] || option=${words[i]}
    elif [[ -z $command ]]; then
      command=${words[i]}
    elif [[ ${_wick_values[$command:]-} == :command ]]; then
      [[ ${words[i]} != -- ]] || i=$((i + 1))
      _command_offset "$i"
      return
    fi
  done
  [[ $split != true ]] || option=$prev

  local value=${_wick_values[$command:$option]-:text}
  if [[ $option == --socket ]]; then
    value=:file
  elif [[ $option == --host ]]; then
    _known_hosts_real -a -- "$cur"
  elif [[ -z $option && $cur == -* ]]; then
    value="${_wick_options[$command:]-} --socket --host --remote-wick --help"
  elif [[ -z $command && -z $option ]]; then
    value=${_wick_commands[*]}
  fi
  case $value in
    :command) _command_offset "$cword" ;;
    :file) _filedir ;;
    :directory) _filedir -d ;;
    :pid) _pids ;;
    :text) ;;
    *) mapfile -t COMPREPLY < <(compgen -W "$value" -- "$cur") ;;
  esac
}

complete -F _wick wick
