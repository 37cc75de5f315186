"""Worker processes, so that a crash or a hang costs one job and no more."""
