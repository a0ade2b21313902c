"""The steps before and after a method, from loading the inputs to the merged tables."""
