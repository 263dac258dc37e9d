"""Tools for compiled code: the kernel decorators, vectors of lanes, and threads."""
