"""The papers' methods for problems that stand still."""
