"""Growth rates of massive corals, from the density bands in CT slices."""
