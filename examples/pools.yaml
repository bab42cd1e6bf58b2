# At most two pods use the production database at a time, whichever Jobs they belong to.
# Watch it with `kubectl get hpool,hrun`. The report waits for one free slot, not for the whole export.
apiVersion: hopsjobs.io/v1alpha1
kind: Pool
metadata: {name: proddb}
spec: {slots: 2}
---
apiVersion: hopsjobs.io/v1alpha1
kind: Job
metadata: {name: export-tables}
spec:
  image: busybox:1.36
  command: [sh, -c, 'echo "exporting table $HOPS_INSTANCE_INDEX"; sleep 2']
  instances: 5
  pools: [proddb]
---
apiVersion: hopsjobs.io/v1alpha1
kind: Job
metadata: {name: urgent-report}
spec:
  image: busybox:1.36
  command: [echo, the report is ready]
  pools: [proddb]
  priority: 10
---
apiVersion: hopsjobs.io/v1alpha1
kind: OnDemandRun
metadata: {name: export-tables-1}
spec: {jobName: export-tables}
---
apiVersion: hopsjobs.io/v1alpha1
kind: OnDemandRun
metadata: {name: urgent-report-1}
spec: {jobName: urgent-report}
