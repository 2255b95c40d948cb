# ASC's protocol on CAMELYON16. The paper's backbones are backbone.method dino, dino_asc and mae.
cohort:
  layout: camelyon16

annotations:
  lesion: [None]

backbone:
  model: vit_small_patch16_224.dino
  method: dino_asc
  crops: whole
  interpolation: bilinear
  asc_from: 0
  distil_share: 0

mil:
  epochs: 200
  learning_rate: 2.0e-4
  weight_decay: 5.0e-3
  start: orthogonal
  standardise: false
  seeds: 5
  width: all
  bag_tiles: all
  context: false
  damp_stain: false

inc:
  width: all
  bag_tiles: all
  context: false
  damp_stain: false

search:
  reach: 1
  drift: 0

augment:
  view_tiles: all
  operations: [ShearX, ShearY, TranslateX, TranslateY, Rotate, Solarize, Contrast, Color, Brightness, Sharpness]
