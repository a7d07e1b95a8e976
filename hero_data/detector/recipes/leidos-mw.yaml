# Leidos's multi-class classifier with class weights, the best in the paper.
name: leidos-mw
base: leidos-mc
balance_classes: true
