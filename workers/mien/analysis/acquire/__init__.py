"""Find faces, fit the mesh to them, and follow them."""
