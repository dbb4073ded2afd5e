"""Noticing noise, and searching under it."""
