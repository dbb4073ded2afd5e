"""All that touches the insides of Numba or LLVM. Nothing else in the package reaches round it."""
