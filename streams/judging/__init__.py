"""The music work between the agents and the record: searching, comparing, second looks, and uploads that crash."""
