# Every replica reports the same findings, so each rule drops the labels that tell replicas apart.
groups:
  - name: unmoor-guard
    rules:
      - alert: UnmoorDeletionStuck
        expr: |-
          max without (instance, pod, confidence) (
            unmoor_findings{cause!~"in-progress|orphan|stale-owner|invalid-owner|stranded|runaway|release-stuck|drain-blocked|volume-released|api-unavailable|conversion-failing"}
          ) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A deletion is stuck: {{ $labels.cause }}"
          description: Run `unmoor scan` for the objects, the culprit and the repair.

      - alert: UnmoorHelmReleaseStuck
        expr: max without (instance, pod, confidence) (unmoor_findings{cause="release-stuck"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Helm refuses to upgrade a release
          description: Run `unmoor scan` for the release, the culprit and the repair.

      - alert: UnmoorDrainBlocked
        expr: max without (instance, pod, confidence) (unmoor_findings{cause="drain-blocked"}) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A Node cannot be emptied
          description: Run `unmoor scan` for the Node, and the budget, Pod or volume in the way.

      - alert: UnmoorVolumeReleased
        expr: max without (instance, pod, confidence) (unmoor_findings{cause="volume-released"}) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A claim cannot bind its Released volume
          description: Run `unmoor scan` for the claim, the volume and the repair.

      - alert: UnmoorApiBroken
        expr: max without (instance, pod, confidence) (unmoor_findings{cause=~"api-unavailable|conversion-failing"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Part of the API cannot be read: {{ $labels.cause }}"
          description: Namespaces cannot finish deleting until it is repaired. Run `unmoor scan`.

      - alert: UnmoorRunawayCopies
        expr: max without (instance, pod) (unmoor_finding_objects{cause="runaway"}) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} copies have piled up that nothing asked for"
          description: Run `unmoor scan` for the producer, and `unmoor fix` on it to stop the growth.

      - alert: UnmoorStaleOwners
        expr: max without (instance, pod) (unmoor_finding_objects{cause="stale-owner"}) > 0
        labels:
          severity: critical
        annotations:
          summary: "The garbage collector is about to delete {{ $value }} objects whose owner was re-created"
          description: Run `unmoor sweep -A --adopt` before it gets there.

      - alert: UnmoorCollectorBacklog
        expr: max without (instance, pod) (unmoor_collector_backlog_objects) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} objects wait for the garbage collector"
          description: A reinstall may reuse one and then lose it. Run `unmoor sweep -A`.

      - alert: UnmoorObjectsAstray
        expr: max without (instance, pod) (unmoor_finding_objects{cause=~"invalid-owner|stranded"}) > 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ $value }} objects will not be cleaned up in good order: {{ $labels.cause }}"
          description: Run `unmoor scan`.

      - alert: UnmoorGuardGaps
        expr: max without (instance, pod) (unmoor_gaps{reason="failing"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The guard cannot read {{ $value }} resources"
          description: Its findings leave them out. Its log names them.

      - alert: UnmoorApiGroupUnseen
        expr: max without (instance, pod) (unmoor_unseen_api_groups) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} API groups are out of the guard's sight"
          description: Its log names them. `helm upgrade` grants the groups that exist now, and rbac.ignoredApiGroups leaves one out.

      - alert: UnmoorGuardBlind
        expr: max without (instance, pod) (unmoor_watched_kinds) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The guard can watch nothing
          description: It has lost the API server or its rights, and its findings are those from before.

      - alert: UnmoorGuardStale
        expr: max without (instance, pod) (unmoor_watch_staleness_seconds) > 90
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "A guard has not heard from the API server on a watch for {{ $value | humanizeDuration }}"
          description: It checks no deletions of that kind. Its log and /readyz say which, and why.

      - alert: UnmoorGuardAbsent
        expr: absent(unmoor_findings)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: No guard reports findings
          description: Nothing stuck is noticed, and only the policies check deletions.

      # Only a guard with a webhook has a certificate. The week outlasts the restarts that reset the counter.
      - alert: UnmoorWebhookNeverCalled
        expr: |-
          sum without (instance, pod, decision) (
            max_over_time(unmoor_admissions_total{decision!~"unauthenticated|malformed"}[7d])
          ) == 0
          and count without (instance, pod) (unmoor_webhook_certificate_expiry_timestamp_seconds)
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: The API server has never called the webhook
          description: >-
            Try `kubectl delete configmap kube-root-ca.crt --dry-run=server`. If this alert stays, deletions pass
            unchecked: look for a firewall or NetworkPolicy before the webhook's port, or a wrong caBundle.

      - alert: UnmoorWebhookCertificateExpiring
        expr: min without (instance, pod) (unmoor_webhook_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: The webhook's certificate expires within a week
          description: Deletions will then pass unchecked. The guard's log says why it was not renewed.
