"""One module for each verb. The command line is a thin layer over these."""
