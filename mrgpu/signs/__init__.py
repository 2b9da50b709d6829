"""The signs of malarial retinopathy. Each is one module with one `Detector`."""
