"""The probes: each file holds one's measurement and then its test. `registry` lists them."""
