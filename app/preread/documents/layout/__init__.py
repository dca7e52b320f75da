"""Words with places become text in reading order. PDFs and scans share this package."""
