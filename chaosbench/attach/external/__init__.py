"""Agents outside this process: commands and services, which reach their tools through the proxy."""
