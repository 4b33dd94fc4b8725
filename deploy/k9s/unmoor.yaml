# Save as plugins/unmoor.yaml in the configuration folder of k9s, which `k9s info` names.
# k9s hands each value to the script as an argument, so no name from the cluster is read by the shell.
plugins:
  unmoor-why:
    shortCut: Shift-Q
    description: Why stuck
    scopes: [all]
    command: sh
    args:
      - -c
      - &script |
        unmoor "$@"
        printf '\nPress Enter to go back. '
        read -r _
      - unmoor
      - why
      - $RESOURCE_NAME.$RESOURCE_GROUP/$NAME
      - --namespace=$NAMESPACE
      - --context=$CONTEXT
  unmoor-fix:
    shortCut: Shift-X
    description: Repair
    scopes: [all]
    # Hidden when k9s is read-only. unmoor shows the plan and asks, so k9s need not.
    dangerous: true
    command: sh
    args:
      - -c
      - *script
      - unmoor
      - fix
      - $RESOURCE_NAME.$RESOURCE_GROUP/$NAME
      - --namespace=$NAMESPACE
      - --context=$CONTEXT
