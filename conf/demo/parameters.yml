# A small synthetic cohort, with settings that finish in minutes on two cores.
study: demo

cohort:
  layout: demo

tiles:
  size: 64
  mpp: 1.0

backbone:
  model: vit_small_patch16_224.dino
  method: distil_asc
  input_size: 64
  steps: 20
  consistency_tiles: 12

augment:
  view_tiles: 6

search:
  trials: 32
  initial_trials: 16
