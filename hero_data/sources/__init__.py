"""Reading source files, and preparing their articles for a build."""
