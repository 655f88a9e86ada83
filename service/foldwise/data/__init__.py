"""Tables, and the numbers that solvers make of them."""
