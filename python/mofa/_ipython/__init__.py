"""The top layer: `%load_ext mofa`, and the Python behind %%python."""
