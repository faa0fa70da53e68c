"""Agents: a model calls tools that really run, until it answers or runs out of steps."""
