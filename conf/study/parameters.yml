# Your own cohort, with the real defaults. Set parameters here or with --params, for example:
#
# tiles:
#   mpp: 1.0
