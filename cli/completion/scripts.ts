// Each script passes the words typed so far to `hipx completion`, and acts on the answer of `completeLine`.

const BASH = `
_hipx() {
  local words answer line typed=\${COMP_LINE:0:COMP_POINT}
  # COMP_WORDS is also split at "=" and ":", so the line is split anew.
  read -a words <<<"$typed"
  [[ $typed == *[^\\\\][[:space:]] ]] && words+=('')
  local arguments=("\${words[@]:1}") kept=\${words[-1]%"$2"}
  mapfile -t answer < <("\${words[0]/#\\~/$HOME}" completion bash "\${arguments[@]/#/--word=}" 2>/dev/null)
  COMPREPLY=()
  case \${answer[0]-} in
    words)
      for line in "\${answer[@]:1}"; do
        line=\${line%%$'\\t'*}
        COMPREPLY+=("\${line#"$kept"}")
      done ;;
    "program $((\${#arguments[@]} - 1))")
      compopt -o default
      [[ $2 == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$2") ;;
    *) compopt -o default ;;
  esac
}
complete -F _hipx hipx`;

const ZSH = `
#compdef hipx
_hipx() {
  local -a answer candidates
  answer=("\${(@f)$(\${(Q)~words[1]} completion zsh "--word=\${(@Q)^words[2,CURRENT]}" 2>/dev/null)}")
  case $answer[1] in
    words)
      candidates=("\${(@)\${(@)answer[2,-1]}/$'\\t'/:}")
      _describe hipx candidates ;;
    files)
      compset -P '--[^=]#='
      _files ;;
    program*)
      local skipped=$((\${answer[1]#program } + 1))
      shift $skipped words
      ((CURRENT -= skipped))
      _normal ;;
  esac
}
compdef _hipx hipx`;

const FISH = `
function __hipx_complete
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l hipx (string replace --regex '^~' $HOME -- $words[1])
    set -e words[1]
    command -q $hipx; or return
    set -l answer ($hipx completion fish --word=$words --word="$typed" 2>/dev/null)
    switch "$answer[1]"
        case words
            set -e answer[1]
            string join \\n -- $answer
        case files
            # A command that has no completions gets those of files.
            complete --do-complete "__hipx_files $typed"
        case 'program *'
            set -e words[1..(string replace 'program ' '' $answer[1])]
            complete --do-complete (string join ' ' -- (string escape -- $words) "$typed")
    end
end
complete --command hipx --no-files --arguments '(__hipx_complete)'`;

export const SCRIPTS = { bash: BASH, zsh: ZSH, fish: FISH };
