"""What a photograph shows, measured on a small copy, on the host and without the model."""
