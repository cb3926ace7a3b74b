"""Makes failures whose culprit is known, and holds triage's verdicts against that. See docs/performance.md."""
