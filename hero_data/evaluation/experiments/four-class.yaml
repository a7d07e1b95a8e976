name: four-class
description: Whether subcategories help when only four classes are required (table 5).
view: four_class
recipes: [distilbert-4, hero]
