# Leidos's binary classifier with class weights.
name: leidos-bw
base: leidos-bc
balance_classes: true
