"""What happens around a run: parameter validation, the study's lock, MLflow, and closing words."""
