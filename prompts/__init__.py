"""The bundled prompts."""
