"""Traffic assignment by paired alternative segments."""
