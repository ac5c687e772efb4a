"""The service: Faust agents, the Redis store, HTTP, the dashboard and the command line."""
