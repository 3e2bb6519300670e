"""The Kubernetes provider: a pod for each call, and its streams over exec."""
