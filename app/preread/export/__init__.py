"""Chats and tables leave as Markdown, PDF, DOCX, CSV and XLSX. Only a PDF needs Qt."""
