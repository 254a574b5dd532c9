"""From a face frame by frame to timed events. All is in seconds, and looks under 0.5 s ahead."""
