# A Job whose code is a folder. Apply it with: hopsjobs build examples/code | kubectl apply -f -
apiVersion: hopsjobs.io/v1alpha1
kind: Job
metadata: {name: count-days}
spec:
  python:
    code: {path: etl}
    module: days
    function: count
