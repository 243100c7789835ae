"""Running a job: several zones, shards, the schedule, signals from the system, logs and metrics."""
