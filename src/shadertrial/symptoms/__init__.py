"""From the output of a failing step to an outcome and its signature, for live runs and logs alike."""
