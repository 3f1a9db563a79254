"""`--export`: a plain C function as an operator.

convention.py says what each parameter can be for, guess.py reads that from a declaration where the user did
not say, and wrapper.py writes the C that calls the function so.
"""
