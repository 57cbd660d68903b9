"""One reader a data set. Each returns `list[Labelled]`; docs/data.md gives the layouts."""
