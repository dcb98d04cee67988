"""Conversion of photos to MNIST's format. All but `centring` need SciPy or Pillow."""
