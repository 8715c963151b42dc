"""The methods, how they are fitted, and the model file."""
