"""The middle of the window shows the chat, or what to do before there is one."""
