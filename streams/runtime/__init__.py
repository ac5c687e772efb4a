"""What any process needs to run: settings, servers, logs and metrics."""
