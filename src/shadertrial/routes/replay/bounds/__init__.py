"""All the values that a conforming device may compute, found in a run that carries a range beside each number.

It is an allow-list. A value is exact or bounded only if every instruction and ordering behind it is known to be, and
anything else makes it *open*: it may be any value at all.
"""
