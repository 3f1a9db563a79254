"""gdb commands and printers. Only the standard library and `gdb` may be imported here."""
