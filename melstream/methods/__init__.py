"""The published methods that melstream builds on, one to a module. docs/methods.md compares them with the papers."""
