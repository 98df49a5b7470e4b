function __tegula_candidates
    set -l words (commandline --tokenize --cut-at-cursor --current-process)
    set -l typed (commandline --cut-at-cursor --current-token)
    command $words[1] complete -- $words[2..] "$typed" 2>/dev/null
end

complete --command tegula --condition '__tegula_candidates | count >/dev/null' --no-files \
    --arguments '(__tegula_candidates)'
