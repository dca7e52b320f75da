"""Parse spreadsheets and CSV files."""
