"""Reads other tools' traces and transcripts as events."""
