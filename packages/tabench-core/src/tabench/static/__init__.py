"""The user-equilibrium and system-optimum tasks, and their certificate."""
