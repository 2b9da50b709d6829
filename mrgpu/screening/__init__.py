"""From one photograph to its finding, on the CPU or a GPU."""
