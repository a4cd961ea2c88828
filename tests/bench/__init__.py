"""The benchmark: speed, start-up, scale, error rates and drift, all on simulated relays."""
