"""One function per command, wiring the other packages."""
