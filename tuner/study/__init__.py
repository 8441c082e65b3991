"""A study: search, confirm, test and export, run by the one coordinator that writes to storage."""
