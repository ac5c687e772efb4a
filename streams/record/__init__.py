"""The record: every fact, verdict, case and outgoing event, in SQLite or PostgreSQL.

`database` runs functions in transactions, `schema` lists the tables, and each other module holds one table's queries.
"""
