"""How uploads reach the agents: through Kafka, or through Redis and Faust's in-memory channels."""
