"""Reading and writing what GIS analysts have: scenes, layers, labels and rasters."""
