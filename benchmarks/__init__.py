"""Timings beside plain baselines. The tests use the baselines as oracles."""
