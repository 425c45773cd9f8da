"""From a symptom, a log or a crash to ranked causes in the source."""
