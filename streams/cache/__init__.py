"""What lives in Redis: the centroids, wake-ups, leases and workers' reports. All of it can be rebuilt."""
