"""From photographs to eyes: registration, mosaics, merged lesions, grades and change."""
