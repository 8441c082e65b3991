"""What people see in the terminal: progress on stderr, and results as text."""
