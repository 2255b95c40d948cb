# INC's protocol on CAMELYON16 with corrupted test tiles, and the published setting.
cohort:
  layout: camelyon16_inc

annotations:
  lesion: [None]

backbone:
  model: lunit-dino-s8
  method: frozen
  normalisation: imagenet
  crops: five
  interpolation: bilinear

augment:
  operations: []

mil:
  width: all
  bag_tiles: all
  context: false
  damp_stain: false

inc:
  preset: published
  repeats: 1
  # The protocol names its gallery slides, so our own count of their lesion tiles excludes none.
  lesion_tiles: [1, 1000000]
  k: 40
  similarity: 0.88
  temperature: 10

corruption:
  test: true
