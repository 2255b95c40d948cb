"""Running jobs in other processes: one for each GPU, or on a SLURM cluster."""
