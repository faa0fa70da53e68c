"""Scripts that run in a child process. They import only each other, to start quickly."""
