"""The steps, shown on the picture: the `page` that plays them, the `worksheet` and the `slides`."""
