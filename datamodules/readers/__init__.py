"""Readers of users' files. None of them imports torch."""
