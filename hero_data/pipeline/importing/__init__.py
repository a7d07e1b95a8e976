"""Import of a labelled data set as a corpus."""
