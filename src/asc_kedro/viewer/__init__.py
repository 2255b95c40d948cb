"""`asc-kedro view`: a study's or a prediction's slides in a browser, down to the cells."""
