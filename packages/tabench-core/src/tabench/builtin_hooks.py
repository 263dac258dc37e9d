"""The core's own hooks, registered as any plugin's are."""
