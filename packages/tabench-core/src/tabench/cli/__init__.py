"""The command line. Its modules import numerical libraries only inside a command."""
