"""Files enter the library here: added by hand, found in watched folders, or parsed again after damage."""
