"""Each module here is a command, or something that the commands share."""
