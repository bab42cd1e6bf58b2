# A daily rollup that waits for each hour of its day. Try it without a cluster:
#   hopsjobs backfill hourly-load --local examples/hourly-to-daily.yaml --start 2025-06-01 --end 2025-06-02 --downstream
apiVersion: hopsjobs.io/v1alpha1
kind: Job
metadata: {name: hourly-load}
spec:
  image: busybox:1.36
  command: [sh, -c, 'echo "loading $HOPS_START_TIME"']
---
apiVersion: hopsjobs.io/v1alpha1
kind: Schedule
metadata: {name: hourly-load}
spec: {jobName: hourly-load, cron: "@hourly"}
---
apiVersion: hopsjobs.io/v1alpha1
kind: Job
metadata: {name: daily-rollup}
spec:
  image: busybox:1.36
  command: [sh, -c, 'echo "rolling up $HOPS_START_TIME to $HOPS_END_TIME"']
---
apiVersion: hopsjobs.io/v1alpha1
kind: Schedule
metadata: {name: daily-rollup}
spec:
  jobName: daily-rollup
  cron: "@daily"
  waitFor: [{scheduleName: hourly-load}]
