# Prometheus rules for derot's standard profile. The thresholds are starting points, not measured facts.
# DerotFault covers `max_consecutive_errors`.
groups:
  - name: derot
    rules:
      - alert: DerotPastWorkingBudget
        expr: derot_context_budget_ratio >= 1
        for: 1m
        labels: { severity: info }
        annotations:
          summary: "A {{ $labels.agent }} session in {{ $labels.project }} is past its working budget"
      - alert: DerotContextNearCompaction
        expr: derot_context_window_ratio >= 0.8 < 0.9
        for: 1m
        labels: { severity: info }
        annotations:
          summary: "A {{ $labels.agent }} session in {{ $labels.project }} fills 80% of its usable window"
      - alert: DerotContextHigh
        expr: derot_context_window_ratio >= 0.9 < 0.95
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "A {{ $labels.agent }} session in {{ $labels.project }} fills 90% of its usable window; run derot handoff"
      - alert: DerotContextCritical
        expr: derot_context_window_ratio >= 0.95
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "A {{ $labels.agent }} session in {{ $labels.project }} fills 95% of its usable window; run derot handoff"
      - alert: DerotLongSession
        expr: derot_active_seconds >= 45 * 60
        for: 1m
        labels: { severity: info }
        annotations:
          summary: "A {{ $labels.agent }} session in {{ $labels.project }} has been active for 45 minutes"
      - alert: DerotErrorsRising
        expr: derot_error_rise_ratio >= 2 < 3
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "A {{ $labels.agent }} session in {{ $labels.project }} fails twice as often as at its start"
      - alert: DerotErrorsRisingFast
        expr: derot_error_rise_ratio >= 3
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "A {{ $labels.agent }} session in {{ $labels.project }} fails three times as often as at its start"
      - alert: DerotTokenSpike
        expr: derot_active_findings{signal="token-spike"} > 0
        for: 1m
        labels: { severity: info }
        annotations:
          summary: "A {{ $labels.agent }} session in {{ $labels.project }} grew by half in one step"
      - alert: DerotErrorsAfterCompaction
        expr: >-
          (derot_logged_failed_calls_after_compaction / derot_logged_calls_after_compaction)
          >= 2 * (derot_logged_failed_calls / derot_logged_calls)
          and derot_logged_failed_calls_after_compaction >= 6
        for: 1m
        labels: { severity: info }
        annotations:
          summary: "Calls in {{ $labels.project }} fail twice as often after a compaction"
      - alert: DerotFault
        expr: derot_active_findings{kind="fault"} > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "A {{ $labels.agent }} session in {{ $labels.project }} shows {{ $labels.signal }}; run derot check"
      - alert: DerotHandOff
        expr: derot_live_sessions{verdict="hand-off"} > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "A {{ $labels.agent }} session in {{ $labels.project }} should be handed off"
