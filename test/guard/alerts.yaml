# For `promtool test rules`, which `npm run check-alerts` runs.
rule_files: [../../deploy/chart/files/alerts.yaml]

tests:
  - name: a slow deletion, a short backlog and a kind that is forbidden on purpose raise nothing
    interval: 1m
    input_series:
      - { series: 'unmoor_findings{cause="in-progress",confidence="likely"}', values: 1x120 }
      - { series: 'unmoor_findings{cause="controller-gone",confidence="certain"}', values: 0x120 }
      - { series: unmoor_collector_backlog_objects, values: 900x3 0x116 }
      - { series: 'unmoor_gaps{reason="forbidden"}', values: 30x120 }
      - { series: unmoor_unseen_api_groups, values: 1x5 0x114 }
      - { series: unmoor_watched_kinds, values: 60x120 }
      - { series: unmoor_watch_staleness_seconds, values: 65x60 100 50x58 }
      - { series: unmoor_webhook_certificate_expiry_timestamp_seconds, values: 31536000x120 }
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 2h
        exp_samples: []

  - name: each trouble raises one alert, however many replicas report it
    interval: 1m
    input_series:
      - { series: 'unmoor_findings{pod="a",cause="controller-gone",confidence="certain"}', values: 1x120 }
      - { series: 'unmoor_findings{pod="b",cause="controller-gone",confidence="likely"}', values: 1x120 }
      - { series: 'unmoor_findings{pod="a",cause="api-unavailable",confidence="certain"}', values: 1x120 }
      - { series: 'unmoor_findings{pod="a",cause="runaway",confidence="certain"}', values: 1x120 }
      - { series: 'unmoor_findings{pod="a",cause="release-stuck",confidence="certain"}', values: 1x120 }
      - { series: 'unmoor_findings{pod="a",cause="drain-blocked",confidence="certain"}', values: 1x120 }
      - { series: 'unmoor_findings{pod="a",cause="volume-released",confidence="certain"}', values: 1x120 }
      - { series: 'unmoor_finding_objects{pod="a",cause="runaway"}', values: 300+10x120 }
      - { series: 'unmoor_finding_objects{pod="b",cause="runaway"}', values: 300+10x120 }
      - { series: 'unmoor_finding_objects{pod="a",cause="stale-owner"}', values: 20x120 }
      - { series: 'unmoor_finding_objects{pod="a",cause="stranded"}', values: 2x120 }
      - { series: 'unmoor_collector_backlog_objects{pod="a"}', values: 25000x120 }
      - { series: 'unmoor_gaps{pod="a",reason="failing"}', values: 1x120 }
      - { series: 'unmoor_unseen_api_groups{pod="a"}', values: 2x120 }
      - { series: 'unmoor_watched_kinds{pod="a"}', values: 0x120 }
      - { series: 'unmoor_watch_staleness_seconds{pod="a"}', values: 0+60x120 }
      - { series: 'unmoor_watch_staleness_seconds{pod="b"}', values: 40x120 }
      - { series: 'unmoor_admissions_total{pod="a",decision="allowed"}', values: 0x120 }
      - { series: 'unmoor_admissions_total{pod="a",decision="unauthenticated"}', values: 0+1x120 }
      - { series: 'unmoor_admissions_total{pod="b",decision="allowed"}', values: 0x120 }
      - { series: 'unmoor_webhook_certificate_expiry_timestamp_seconds{pod="a"}', values: 86400x120 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples:
          - { labels: '{alertname="UnmoorDeletionStuck"}', value: 1 }
          - { labels: '{alertname="UnmoorHelmReleaseStuck"}', value: 1 }
          - { labels: '{alertname="UnmoorDrainBlocked"}', value: 1 }
          - { labels: '{alertname="UnmoorVolumeReleased"}', value: 1 }
          - { labels: '{alertname="UnmoorApiBroken"}', value: 1 }
          - { labels: '{alertname="UnmoorRunawayCopies"}', value: 1 }
          - { labels: '{alertname="UnmoorStaleOwners"}', value: 1 }
          - { labels: '{alertname="UnmoorObjectsAstray"}', value: 1 }
          - { labels: '{alertname="UnmoorCollectorBacklog"}', value: 1 }
          - { labels: '{alertname="UnmoorGuardGaps"}', value: 1 }
          - { labels: '{alertname="UnmoorApiGroupUnseen"}', value: 1 }
          - { labels: '{alertname="UnmoorGuardBlind"}', value: 1 }
          - { labels: '{alertname="UnmoorGuardStale"}', value: 1 }
          - { labels: '{alertname="UnmoorWebhookNeverCalled"}', value: 1 }
          - { labels: '{alertname="UnmoorWebhookCertificateExpiring"}', value: 1 }

  - name: no call is missed by a guard without a webhook, or by one whose other replica was called before a restart
    interval: 1m
    input_series:
      - { series: 'unmoor_admissions_total{job="monitor",decision="allowed"}', values: 0x120 }
      - { series: 'unmoor_admissions_total{job="guard",pod="a",decision="allowed"}', values: 0x120 }
      - { series: 'unmoor_admissions_total{job="guard",pod="b",decision="allowed"}', values: 1x10 0x109 }
      - { series: 'unmoor_webhook_certificate_expiry_timestamp_seconds{job="guard",pod="a"}', values: 31536000x120 }
    alert_rule_test:
      - { alertname: UnmoorWebhookNeverCalled, eval_time: 2h, exp_alerts: [] }

  - name: a guard that stops reporting is noticed
    interval: 1m
    input_series:
      - { series: 'unmoor_findings{cause="unknown",confidence="possible"}', values: 0x10 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="UnmoorGuardAbsent"}', value: 1 }
