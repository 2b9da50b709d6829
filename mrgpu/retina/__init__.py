"""From a photograph to the retina in it: field, scale and light."""
