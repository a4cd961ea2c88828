"""The wire: everything that talks to a relay. Knows nothing of pytest or the probes."""
