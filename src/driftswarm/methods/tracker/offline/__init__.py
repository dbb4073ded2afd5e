"""The tracker when only the best trial counts. `docs/tracker-offline.md` says how it works."""
