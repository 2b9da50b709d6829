"""The hot loops of mrgpu and the two targets that run them. Arrays in, arrays out."""
