"""The declared shape of every JSON document of figures that a site publishes.

At run time the documents are plain dictionaries. A key that is added here gets its formatting, its claims,
its place in the JSON Schema and its type in CSV files from its declaration.
"""
