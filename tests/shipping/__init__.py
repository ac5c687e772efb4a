"""What a new user gets: the scripts, the packages, the compose stack and the commands in the docs."""
