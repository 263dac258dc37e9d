"""What plugins implement: models, tasks, scenario sources and data levels."""
