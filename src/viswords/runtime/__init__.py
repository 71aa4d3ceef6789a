"""How work is run: kernels, threads, clusters, the cache, progress and files."""
