"""The tracker for a plant on which every trial is played. `docs/tracking.md` explains it."""
