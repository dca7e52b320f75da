"""Questions are answered here, through a back end's protocol alone."""
