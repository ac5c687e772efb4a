"""What callers see: records, events, topics and refusals."""
