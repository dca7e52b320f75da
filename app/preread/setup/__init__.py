"""Set up the engine of the installed app. This runs before torch and most other libraries are there."""
