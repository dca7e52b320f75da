"""These parts are shared by the window's panes, and know none of its state."""
