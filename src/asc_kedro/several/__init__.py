"""Several encoders in one study: each gets a final model of its own, and those are blended.

The first encoder goes through the usual stages. The others repeat them here.
"""
