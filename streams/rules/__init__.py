"""The rules of the domain: who had a passage first, which pairs are exempt, and how alerts and verdicts change."""
