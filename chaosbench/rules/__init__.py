"""Checks on a call or an episode, which leave flags."""
