"""From descriptors to a part of an image's vector."""
