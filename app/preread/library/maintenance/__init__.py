"""The library is checked, mended, swept and erased here."""
