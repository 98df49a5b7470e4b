"""Runs each benchmark beside its peers. docs/performance.md gives the methods."""
