"""One calibrated blend of the methods, saved as the model that ships."""
