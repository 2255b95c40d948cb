"""What every stage runs on: the artifact store, the device, progress and user-facing errors."""
