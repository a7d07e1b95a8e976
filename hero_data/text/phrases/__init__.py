"""Patterns for a model's commentary on its task, in English and the four pivot languages.

Each pattern is a grammar over the word classes in `vocabulary`. One keyword is never sufficient: "here is"
must introduce the response itself, and "I changed" must occur with editing terms.

They serve the texts without an English reference: generated articles, pivot texts and imported texts. Add no
pattern for a rewrite or a back-translation, whose remaining wrappers `hero_data.text.alignment` trims.
"""
