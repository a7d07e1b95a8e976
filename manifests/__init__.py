"""The bundled manifests."""
