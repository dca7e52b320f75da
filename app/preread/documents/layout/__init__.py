"""From words with their places to text in reading order. PDFs and scans share it."""
