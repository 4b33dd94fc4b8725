# Save as plugins/unmoor.yaml in the configuration folder of k9s, which `k9s info` names.
plugins:
  unmoor-why:
    shortCut: Shift-Q
    description: Why stuck
    scopes: [all]
    command: sh
    args:
      - -c
      # Names reach the script as arguments, so the shell runs none of them. k9s would fill in a named variable here.
      - &script |
        case "$*" in
          '--namespace=- '*) shift ;; # The object is cluster-scoped.
        esac
        unmoor "$@"
        printf '\nPress Enter to go back. '
        read -r _
      - unmoor
      - --namespace=$NAMESPACE
      - why
      - $RESOURCE_NAME.$RESOURCE_GROUP/$NAME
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
      - --namespace=$NAMESPACE
      - fix
      - $RESOURCE_NAME.$RESOURCE_GROUP/$NAME
      - --context=$CONTEXT
