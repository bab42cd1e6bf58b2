# An archive in S3, with keys from a Secret. With workload identity, set serviceAccountAnnotations in place of the keys.
archive:
  url: s3://example-bucket/hopsjobs
  env:
    - {name: AWS_REGION, value: eu-central-1}
    - name: AWS_ACCESS_KEY_ID
      valueFrom: {secretKeyRef: {name: archive, key: id}}
    - name: AWS_SECRET_ACCESS_KEY
      valueFrom: {secretKeyRef: {name: archive, key: secret}}
