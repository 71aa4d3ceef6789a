"""A one-against-rest linear SVM, and its solvers."""
