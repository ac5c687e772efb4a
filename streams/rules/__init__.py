"""The rules of the domain, as pure functions from recorded facts to verdicts and cases.

Nothing here reads a database, a queue or a clock. Start with `assessment.assess`.
"""
