name: lambda
description: The weight of subcategory guidance in equation 1 (figure 7).
recipes:
  - {name: lambda-0, base: hero, guidance: 0}
  - {name: lambda-0.001, base: hero, guidance: 0.001}
  - {name: lambda-0.01, base: hero, guidance: 0.01}
  - {name: lambda-0.1, base: hero, guidance: 0.1}
  - {name: lambda-1, base: hero, guidance: 1}
