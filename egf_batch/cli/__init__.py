"""The command line: settings in, summaries out."""
