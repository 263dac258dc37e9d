"""Worker processes, which keep a model's crashes, hangs and patches away from other runs."""
