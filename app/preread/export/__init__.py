"""Chats and tables leave as Markdown, PDF, CSV and XLSX. Only a PDF needs Qt."""
