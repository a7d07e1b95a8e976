name: languages
description: Training on some of the languages, and testing on all four (figure 5).
view: four_class
recipes:
  - {name: zh, base: hero, labels: {translated_ru: null, translated_es: null, translated_fr: null}}
  - {name: ru, base: hero, labels: {translated_zh: null, translated_es: null, translated_fr: null}}
  - {name: es, base: hero, labels: {translated_zh: null, translated_ru: null, translated_fr: null}}
  - {name: fr, base: hero, labels: {translated_zh: null, translated_ru: null, translated_es: null}}
  - {name: zh-ru, base: hero, labels: {translated_es: null, translated_fr: null}}
  - {name: zh-es, base: hero, labels: {translated_ru: null, translated_fr: null}}
  - {name: zh-fr, base: hero, labels: {translated_ru: null, translated_es: null}}
  - {name: ru-es, base: hero, labels: {translated_zh: null, translated_fr: null}}
  - {name: ru-fr, base: hero, labels: {translated_zh: null, translated_es: null}}
  - {name: es-fr, base: hero, labels: {translated_zh: null, translated_ru: null}}
  - {name: zh-ru-es, base: hero, labels: {translated_fr: null}}
  - {name: zh-ru-fr, base: hero, labels: {translated_es: null}}
  - {name: zh-es-fr, base: hero, labels: {translated_ru: null}}
  - {name: ru-es-fr, base: hero, labels: {translated_zh: null}}
  - {name: zh-ru-es-fr, base: hero}
