# A whole Alertmanager configuration that routes a Job's `alerts` and `emailNotifications`.
# To add it to your own, copy the route that matches source="hopsjobs" to the head of your routes, and its receivers.
global:
  smtp_smarthost: smtp.example.com:587
  smtp_from: hopsjobs@example.com

route:
  receiver: on-call
  routes:
    - matchers: [source="hopsjobs"]
      # Each alert is one event: a message for each, at once, and never again. It fires for 24 hours.
      group_by: ["..."]
      group_wait: 0s
      repeat_interval: 96h
      routes:
        - matchers: [email!=""]
          receiver: hopsjobs-email
        # One route for each name that Jobs give as `receiver`. Any other name goes to the top receiver.
        - matchers: [receiver="data-team"]
          receiver: data-team

receivers:
  - name: hopsjobs-email
    email_configs:
      - to: "{{ .CommonLabels.email }}"
        headers:
          Subject: "{{ .CommonAnnotations.summary }}"
        # Plain text alone, since the description quotes the program's log.
        html: ""
        text: |
          {{ .CommonAnnotations.summary }}

          {{ with .CommonAnnotations.interval }}Interval: {{ . }}
          {{ end }}{{ .CommonAnnotations.description }}
          {{ with .CommonAnnotations.url }}
          {{ . }}
          {{- end }}
          {{ with .CommonLabels.run }}
          kubectl describe hrun {{ . }} --namespace {{ $.CommonLabels.namespace }}
          {{- end }}
  - name: data-team
    webhook_configs:
      - url: http://hooks.example.com/data-team
        # Otherwise each event is told a second time when it expires.
        send_resolved: false
  - name: on-call
    webhook_configs:
      - url: http://hooks.example.com/on-call
        send_resolved: false
