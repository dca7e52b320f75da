"""Setting up the engine of the installed app. It runs before torch and most other libraries are there."""
