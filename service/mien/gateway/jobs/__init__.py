"""Jobs: work on an uploaded file that outlives its request, and its gateway."""
