"""What graders decide about a run."""
