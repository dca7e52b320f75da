"""The viewer shows a document beside the chat."""
