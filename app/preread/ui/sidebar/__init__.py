"""The sidebar lists collections, documents and chats."""
