# The globals study, store, reporting and prediction are derived from the parameters.
# A dataset that is not listed here takes its entry from the installed release.

_record: &record
  type: asc_kedro.datasets.RecordDataset
  store: ${globals:store}
  versioned: true

_table: &table
  type: asc_kedro.datasets.TableDataset
  versioned: true

cohort:
  <<: *record
  record: asc_kedro.cohort.records.Cohort
  filepath: data/01_raw/${globals:study}/cohort.json
  metadata: {kedro-viz: {layer: raw}}

tiles:
  <<: *record
  record: asc_kedro.slides.records.Tiles
  filepath: data/02_intermediate/${globals:study}/tiles.json
  metadata: {kedro-viz: {layer: intermediate}}

slides:
  <<: *table
  filepath: data/02_intermediate/${globals:study}/slides.parquet
  publish: ${globals:reporting}/slides.csv
  metadata: {kedro-viz: {layer: intermediate}}

annotations:
  <<: *record
  record: asc_kedro.cohort.records.Annotations
  filepath: data/02_intermediate/${globals:study}/annotations.json
  metadata: {kedro-viz: {layer: intermediate}}

contact_sheet:
  type: asc_kedro.datasets.ReportDataset
  versioned: true
  filepath: data/02_intermediate/${globals:study}/contact_sheet
  publish: ${globals:reporting}/preprocessing
  metadata: {kedro-viz: {layer: intermediate}}

folds:
  <<: *record
  record: asc_kedro.cohort.records.Folds
  filepath: data/03_primary/${globals:study}/folds.json
  metadata: {kedro-viz: {layer: primary}}

encoders:
  <<: *record
  record: asc_kedro.encoders.records.Encoders
  filepath: data/04_feature/${globals:study}/encoders.json
  metadata: {kedro-viz: {layer: feature}}

consistency:
  <<: *record
  record: asc_kedro.encoders.records.Consistency
  filepath: data/04_feature/${globals:study}/consistency.json
  metadata: {kedro-viz: {layer: feature}}

consistency_table:
  <<: *table
  filepath: data/04_feature/${globals:study}/consistency.parquet
  publish: ${globals:reporting}/consistency.csv
  metadata: {kedro-viz: {layer: feature}}

saved_encoder:
  type: asc_kedro.datasets.ReportDataset
  versioned: true
  filepath: data/04_feature/${globals:study}/encoder
  publish: ${globals:reporting}/encoder
  metadata: {kedro-viz: {layer: feature}}

bags:
  <<: *record
  record: asc_kedro.bags.records.Bags
  filepath: data/05_model_input/${globals:study}/bags.json
  metadata: {kedro-viz: {layer: model_input}}

embedded_branches:
  <<: *record
  record: asc_kedro.several.records.Branches
  filepath: data/05_model_input/${globals:study}/embedded_branches.json
  metadata: {kedro-viz: {layer: model_input}}

views:
  <<: *table
  filepath: data/05_model_input/${globals:study}/views.parquet
  publish: ${globals:reporting}/views.csv
  metadata: {kedro-viz: {layer: model_input}}

searches:
  <<: *record
  record: asc_kedro.search.records.Searches
  filepath: data/06_models/${globals:study}/searches.json
  metadata: {kedro-viz: {layer: models}}

trials:
  <<: *table
  filepath: data/06_models/${globals:study}/trials.parquet
  publish: ${globals:reporting}/trials.csv
  metadata: {kedro-viz: {layer: models}}

search_plot:
  type: asc_kedro.datasets.PlotDataset
  versioned: true
  filepath: data/06_models/${globals:study}/search.png
  metadata: {kedro-viz: {layer: models}}

mil_fits:
  <<: *record
  record: asc_kedro.scoring.records.Fits
  filepath: data/06_models/${globals:study}/mil_fits.json
  metadata: {kedro-viz: {layer: models}}

search_fits:
  <<: *record
  record: asc_kedro.scoring.records.Fits
  filepath: data/06_models/${globals:study}/search_fits.json
  metadata: {kedro-viz: {layer: models}}

inc_fits:
  <<: *record
  record: asc_kedro.scoring.records.Fits
  filepath: data/06_models/${globals:study}/inc_fits.json
  metadata: {kedro-viz: {layer: models}}

gallery_curve:
  <<: *record
  record: asc_kedro.scoring.records.Fits
  filepath: data/06_models/${globals:study}/gallery_curve.json
  metadata: {kedro-viz: {layer: models}}

retrievals:
  <<: *record
  record: asc_kedro.fewshot.records.Examples
  filepath: data/07_model_output/${globals:study}/retrievals.json
  metadata: {kedro-viz: {layer: model_output}}

branches:
  <<: *record
  record: asc_kedro.several.records.Branches
  filepath: data/06_models/${globals:study}/branches.json
  metadata: {kedro-viz: {layer: models}}

final_fits:
  <<: *record
  record: asc_kedro.scoring.records.Fits
  filepath: data/06_models/${globals:study}/final_fits.json
  metadata: {kedro-viz: {layer: models}}

model:
  type: asc_kedro.datasets.ReportDataset
  versioned: true
  filepath: data/06_models/${globals:study}/model
  publish: ${globals:reporting}/model
  metadata: {kedro-viz: {layer: models}}

fits:
  <<: *record
  record: asc_kedro.scoring.records.Fits
  filepath: data/07_model_output/${globals:study}/fits.json
  metadata: {kedro-viz: {layer: model_output}}

scored:
  type: MemoryDataset
  copy_mode: assign
  metadata: {kedro-viz: {layer: model_output}}

predictions:
  <<: *table
  filepath: data/07_model_output/${globals:study}/predictions.parquet
  metadata: {kedro-viz: {layer: model_output}}

metrics:
  <<: *table
  filepath: data/07_model_output/${globals:study}/metrics.parquet
  metadata: {kedro-viz: {layer: model_output}}

intervals:
  <<: *table
  filepath: data/07_model_output/${globals:study}/intervals.parquet
  metadata: {kedro-viz: {layer: model_output}}

differences:
  <<: *table
  filepath: data/07_model_output/${globals:study}/differences.parquet
  metadata: {kedro-viz: {layer: model_output}}

classes:
  <<: *table
  filepath: data/07_model_output/${globals:study}/classes.parquet
  metadata: {kedro-viz: {layer: model_output}}

new_scores:
  <<: *table
  filepath: data/07_model_output/${globals:study}/new_scores.parquet
  metadata: {kedro-viz: {layer: model_output}}

to_label:
  <<: *table
  filepath: data/07_model_output/${globals:study}/to_label.parquet
  publish: ${globals:reporting}/to_label.csv
  lasting: true
  metadata: {kedro-viz: {layer: model_output}}

heatmaps:
  type: asc_kedro.datasets.ReportDataset
  versioned: true
  filepath: data/07_model_output/${globals:study}/heatmaps
  publish: ${globals:prediction}
  whole: false
  metadata: {kedro-viz: {layer: model_output}}

ablation_figure:
  type: asc_kedro.datasets.ReportDataset
  versioned: true
  filepath: data/07_model_output/${globals:study}/ablation_figure
  publish: ${globals:reporting}/ablation
  metadata: {kedro-viz: {layer: model_output}}

budget_figure:
  type: asc_kedro.datasets.ReportDataset
  versioned: true
  filepath: data/07_model_output/${globals:study}/budget_figure
  publish: ${globals:reporting}/budget
  metadata: {kedro-viz: {layer: model_output}}

roc_plot:
  type: asc_kedro.datasets.PlotDataset
  versioned: true
  filepath: data/07_model_output/${globals:study}/roc.png
  metadata: {kedro-viz: {layer: reporting}}

auc_plot:
  type: asc_kedro.datasets.PlotDataset
  versioned: true
  filepath: data/07_model_output/${globals:study}/auc.png
  metadata: {kedro-viz: {layer: reporting}}

report:
  type: asc_kedro.datasets.ReportDataset
  versioned: true
  filepath: data/07_model_output/${globals:study}/report
  publish: ${globals:reporting}
  metadata: {kedro-viz: {layer: reporting}}
