"""`serve`: the assistant and its model over HTTP, with a page."""
