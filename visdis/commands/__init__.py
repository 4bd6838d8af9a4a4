"""The command line's commands, a file each. Each defers its imports, so that --help is instant."""
