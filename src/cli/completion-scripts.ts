export type Shell = 'bash' | 'zsh' | 'fish';

/** Each passes the words so far to `unmoor __complete`, and offers what it answers. */
export const SCRIPTS: Record<Shell, string> = {
  bash: `_unmoor() {
  local line
  COMPREPLY=()
  while IFS= read -r line; do
    case $line in
      :0) compopt -o default 2>/dev/null ;;
      :6) compopt -o nospace 2>/dev/null ;;
      :*) ;;
      *) COMPREPLY+=("\${line%%$'\\t'*}") ;;
    esac
  done < <(unmoor __complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  return 0
}
complete -F _unmoor unmoor kubectl-unmoor
`,
  zsh: `#compdef unmoor kubectl-unmoor
_unmoor() {
  local -a lines candidates suffix
  lines=("\${(@f)$(unmoor __complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)}")
  if [[ $lines[-1] == :0 ]]; then
    _files
  else
    candidates=("\${(@)\${(@)\${(@)lines[1,-2]}//:/\\\\:}/$'\\t'/:}")
    [[ $lines[-1] == :6 ]] && suffix=(-S '')
    _describe unmoor candidates "\${suffix[@]}"
  fi
}
if [[ $funcstack[1] == _unmoor ]]; then
  _unmoor "$@"
else
  compdef _unmoor unmoor kubectl-unmoor
fi
`,
  fish: `function __unmoor_complete
  set -l words (commandline -opc)
  set -l current (commandline -ct)
  set -e words[1]
  set -l lines (unmoor __complete -- $words "$current" 2>/dev/null)
  if test "$lines[-1]" = :0
    __fish_complete_path "$current"
  else
    string match -v -- ':*' $lines
  end
end
complete -c unmoor -f -a '(__unmoor_complete)'
complete -c kubectl-unmoor -w unmoor
`,
};
