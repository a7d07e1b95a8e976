name: spans
description: The span detector against HERO, on whole texts.
recipes: [span, hero]
