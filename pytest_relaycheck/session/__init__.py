"""The pytest side: settings, collection, prefetching, outcomes and the exit code."""
