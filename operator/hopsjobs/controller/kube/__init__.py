"""The operator's access to Kubernetes: client, caches, work queue, write limiter and Lease."""
