"""The window, the commands and users' scripts all go through `facade`. `scripts` and `results` are its public form."""
