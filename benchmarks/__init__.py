"""Speed, as ratios to other programs timed in the same run."""
