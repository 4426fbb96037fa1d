"""All that exists only because a model is small. On a hosted model, none of this runs.

Asked to repair a draft, a 3B model tends to copy it. So it is shown less, and asked for less at a
time: one sentence, one paragraph, one function. Its server holds it to a grammar. As a judge it
answers one yes-or-no question at a time. `loop/playbook.py` decides when all this applies.
"""
