"""Words pick the volumes and the passages that matter to a question."""
