"""The second layer: Python values and types as JSON, and the records that calls return."""
