"""A small convolutional network, trained from scratch on the atlases, in Numba."""
