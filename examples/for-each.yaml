# Waits for a day's delivery, handles each of its files in a pod of its own, and adds up the results in order.
# The claim stands in for a bucket. Deliver a day with:
#   mkdir /inbox/2026-06-01; seq 3 > /inbox/2026-06-01/a.csv; touch /inbox/2026-06-01.done
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: inbox}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 100Mi}}
---
apiVersion: hopsjobs.io/v1alpha1
kind: Job
metadata: {name: deliveries}
spec:
  podTemplate:
    spec:
      volumes: [{name: inbox, persistentVolumeClaim: {claimName: inbox}}]
      containers: [{name: main, volumeMounts: [{name: inbox, mountPath: /inbox}]}]
  tasks:
    - key: list
      waitUntil:
        command: [sh, -c, 'test -e "/inbox/${HOPS_START_TIME%T*}.done"']
        everySeconds: 5
        timeoutSeconds: 21600
      skipExitCodes: [99]
      python:
        function: list_files
        script: |
          import glob, sys
          from hopsjobs.runner import context

          def list_files():
              paths = sorted(glob.glob(f"/inbox/{context.start:%Y-%m-%d}/*.csv"))
              return [{"path": path} for path in paths] or sys.exit(99)
    - key: total
      dependsOn: [list]
      forEach: list
      python:
        function: total
        script: |
          def total(record):
              with open(record["path"]) as file:
                  return sum(map(int, file))
    - key: merge
      dependsOn: [total]
      python:
        function: merge
        script: |
          from hopsjobs.runner import context

          def merge():
              return {"totals": context.inputs["total"]}
---
apiVersion: hopsjobs.io/v1alpha1
kind: OnDemandRun
metadata: {name: deliveries-june-1}
spec: {jobName: deliveries, startTime: "2026-06-01", endTime: "2026-06-02"}
