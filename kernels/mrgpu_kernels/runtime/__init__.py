"""The kernel dialect, and the CPU and CUDA targets that run it."""
