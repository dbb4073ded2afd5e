"""The papers' methods for problems that move."""
