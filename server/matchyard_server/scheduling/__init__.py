"""Workers, jobs and leases."""
