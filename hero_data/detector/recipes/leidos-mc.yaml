# Leidos's multi-class classifier: human, or which generator.
name: leidos-mc
base: leidos-bc
by_generator: true
