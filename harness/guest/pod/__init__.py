"""What only a Kubernetes pod runs."""
