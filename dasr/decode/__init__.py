"""Recognisers: an acoustic model, its graphs and its adaptation passes, and what is done with their lattices."""
