"""Everything that changes the record, as plain functions of one transaction.

An action records a fact, finds the uploads that the fact can touch, and has `settling` derive their verdicts and cases
again. No action has verdict logic of its own.
"""
